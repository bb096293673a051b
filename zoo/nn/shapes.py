"""A Gaussian model of how a face's points lie together, apart from position, size and tilt."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from zoo.nn.linear import solve
from zoo.nn.matching import normalised, peaks
from zoo.store.configs import LEEWAY

MODES = 32
NOISE = 0.06  # of a sure point, in crop coordinates


class Similarity(NamedTuple):
    """points ↦ points @ matrix + shift, with a matrix (N, 2, 2) that scales and turns but never mirrors."""

    matrix: Tensor
    shift: Tensor

    @classmethod
    def between(cls, source: Tensor, target: Tensor, weights: Tensor) -> Self:
        """The weighted least-squares fit of `source` (N, K, 2) or (K, 2) to `target` (N, K, 2); `weights` (N, K)."""
        weights = (weights + 1e-9)[..., None]
        weights = weights / weights.sum(1, keepdim=True)
        start, end = ((weights * points).sum(1, keepdim=True) for points in (source, target))
        moments = (weights * (source - start)).mT @ (target - end)
        cos, sin = moments[:, 0, 0] + moments[:, 1, 1] + 1e-9, moments[:, 0, 1] - moments[:, 1, 0]
        variance = (weights * (source - start).square()).sum((1, 2)) + 1e-9
        matrix = (torch.stack([cos, sin, -sin, cos], -1) / variance[:, None]).view(-1, 2, 2)
        return cls(matrix, end - start @ matrix)

    def apply(self, points: Tensor) -> Tensor:
        return points @ self.matrix + self.shift

    def undo(self, points: Tensor) -> Tensor:
        return (points - self.shift) @ self.matrix.mT / (self.matrix.square().sum((1, 2), keepdim=True) / 2 + 1e-9)


class ShapePrior(NamedTuple):
    mean: Tensor  # (K, 2)
    modes: Tensor  # (2K, M), each scaled by its standard deviation

    @classmethod
    def learn(cls, shapes: Tensor, modes: int, smoothness: float) -> Self:
        """From aligned `shapes` (N, K, 2). `smoothness`, 0 to 1, is the share given to generic smooth bending."""
        mean = shapes.mean(0)
        offsets = (shapes - mean).flatten(1)
        gaps = torch.cdist(mean, mean).square()
        bending = 0.08**2 * (-gaps / 0.5).exp() + 0.04**2 * (-gaps / 0.08).exp() + 0.05**2 * mean @ mean.T
        covariance = torch.lerp(offsets.T @ offsets / len(shapes), bending.kron(torch.eye(2).to(mean)), smoothness)
        variances, directions = torch.linalg.eigh(covariance.cpu())  # which MPS lacks
        return cls(mean, (directions * variances.clamp(min=0).sqrt())[:, -modes:].contiguous().to(mean.device))

    @classmethod
    def of_faces(cls, points: Tensor, modes: int, smoothness: float) -> Self:
        """From `points` (N, K, 2) in crop coordinates, NaN where unknown."""
        known, mean = points.isfinite().all(-1), points.nanmedian(0).values
        aligned = Similarity.between(mean, points.nan_to_num(), known.float()).undo(points)
        return cls.learn(torch.where(known[..., None], aligned, aligned.nanmean(0)), modes, smoothness)

    def nearest(self, points: Tensor, precisions: Tensor) -> Tensor:
        """The most probable shape given noisy `points` (N, K, 2) with inverse variances (N, K)."""
        pose = Similarity.between(self.mean, points, precisions)
        offsets = (pose.undo(points) - self.mean).flatten(1)[..., None]
        weighted = self.modes.T * precisions.repeat_interleave(2, 1)[:, None]
        system = weighted @ self.modes + torch.eye(self.modes.shape[1], device=points.device)
        amounts = solve(system, weighted @ offsets)
        return pose.apply(self.mean + (self.modes @ amounts).view_as(points))


def expected_places(logits: Tensor, shape: ShapePrior) -> Tensor:
    """Where `shape` puts its K points (N, K, 2), fitted to those peaks of `logits` (N, K, H, W) that agree with it."""
    points, strength = peaks(normalised(logits))
    precisions = strength.exp().square() / NOISE**2
    expected = shape.nearest(points, precisions / 10)  # stiff at first, so that it cannot bend towards a stray
    return shape.nearest(points, precisions * agreement(points, expected, LEEWAY).square())


def agreement(points: Tensor, expected: Tensor, spread: float | Tensor) -> Tensor:
    """Cauchy weights (N, K), which let a fit ignore points far from where they were expected."""
    return 1 / (1 + (points - expected).square().sum(-1) / spread**2)
