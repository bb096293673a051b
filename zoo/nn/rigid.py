"""A rigid 3D shape under a scaled orthographic camera, in the axes of `zoo.geometry.rotations`."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.linear import solve


class Pose(NamedTuple):
    """shape ↦ scale · rotation · shape + shift"""

    rotation: Tensor  # (N, 3, 3)
    scale: Tensor  # (N,)
    shift: Tensor  # (N, 2)

    def place(self, shape: Tensor) -> Tensor:
        """`shape` (K, 3) → (N, K, 3): x and y in the picture, and the depth."""
        turned = self.scale[:, None, None] * shape @ self.rotation.mT
        return turned + F.pad(self.shift, (0, 1))[:, None]

    @classmethod
    def between(cls, source: Tensor, target: Tensor, weights: Tensor) -> Self:
        """The weighted least-squares fit of `source` (K, 3) to `target` (N, K, 3); `weights` is (N, K)."""
        weights = _shares(weights)
        start, end = (weights * source).sum(1, keepdim=True), (weights * target).sum(1, keepdim=True)
        left, values, right = torch.linalg.svd((weights * (target - end)).mT @ (source - start))
        signs = torch.ones_like(values)
        signs[:, 2] = (left @ right).det().sign()
        rotation = left * signs[:, None] @ right
        scale = (values * signs).sum(1) / (weights * (source - start).square()).sum((1, 2))
        return cls(rotation, scale, (end - scale[:, None, None] * start @ rotation.mT)[:, 0, :2])

    @classmethod
    def guess(cls, shape: Tensor, points: Tensor, weights: Tensor) -> Self:
        """From the affine camera that best takes `shape` (K, 3) to `points` (N, K, 2)."""
        weights = _shares(weights)
        start, end = (weights * shape).sum(1, keepdim=True), (weights * points).sum(1, keepdim=True)
        weighted = (weights * (shape - start)).mT
        ridge = 1e-3 * shape.var(0).sum() * torch.eye(3, device=shape.device)
        camera = solve(weighted @ (shape - start) + ridge, weighted @ (points - end)).mT
        first, second = F.normalize(camera + 1e-6 * torch.eye(2, 3, device=shape.device), dim=-1).unbind(1)
        # The nearest pair at right angles, either side of their bisector.
        between, across = F.normalize(first + second), F.normalize(first - second)
        first, second = (between + across) / 2**0.5, (between - across) / 2**0.5
        rotation = torch.stack([first, second, first.cross(second, dim=1)], 1)
        scale = camera.norm(dim=-1).mean(1) + 1e-6
        return cls(rotation, scale, (end - scale[:, None, None] * start @ rotation[:, :2].mT)[:, 0])

    def refined(self, shape: Tensor, points: Tensor, weights: Tensor, give: float = 0) -> "Pose":
        """One Gauss-Newton step towards `points` (N, K, 2).

        With `give` the shape may also stretch along its own x and y, or a narrow face would pass for a turned one.
        """
        x, y, z = (self.scale[:, None, None] * shape @ self.rotation.mT).unbind(-1)
        zero, one = torch.zeros_like(x), torch.ones_like(x)
        slopes = torch.stack([zero, z, -y, x, one, zero, -z, zero, x, y, zero, one], -1).unflatten(-1, (2, 6))
        stretches = give * self.scale[:, None, None, None] * self.rotation[:, None, :2, :2] * shape[:, None, :2]
        slopes = torch.cat([slopes, stretches], -1)
        weighted = (slopes * _shares(weights)[..., None]).flatten(1, 2).mT
        errors = (points - torch.stack([x, y], -1) - self.shift[:, None]).flatten(1)[..., None]
        system = weighted @ slopes.flatten(1, 2) + 1e-4 * torch.eye(8, device=x.device)
        step = solve(system, weighted @ errors)[..., 0].clamp(-0.5, 0.5)
        return Pose(_turn(step[:, :3]) @ self.rotation, self.scale * step[:, 3].exp(), self.shift + step[:, 4:6])

    @classmethod
    def fit(cls, shape: Tensor, points: Tensor, weights: Tensor, tolerance: float = 0.05, steps: int = 5) -> "Pose":
        """The pose of `shape` (K, 3) at `points` (N, K, 2). Those over `tolerance` from their place count less."""
        pose: Pose = cls.guess(shape, points.detach(), weights.detach())
        for step in range(steps):
            misses = (pose.place(shape)[..., :2] - points).square().sum(-1).detach()
            pose = pose.refined(shape, points, weights / (1 + misses / (tolerance * max(1, 3 - step)) ** 2))
        return pose


def _turn(vectors: Tensor) -> Tensor:
    """Cayley's rotations (N, 3, 3) about small `vectors` (N, 3)."""
    (x, y, z), zero = vectors.unbind(1), torch.zeros_like(vectors[:, 0])
    cross = torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], 1).view(-1, 3, 3)
    return (
        torch.eye(3, device=vectors.device)
        + (cross + cross @ cross / 2) / (1 + vectors.square().sum(1) / 4)[:, None, None]
    )


def _shares(weights: Tensor) -> Tensor:
    """(N, K) → (N, K, 1), summing to 1."""
    return F.normalize(weights + 1e-9, p=1)[..., None]
