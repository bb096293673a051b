"""A rigid 3D shape under a scaled orthographic camera, in the axes of `zoo.rotations`."""

from typing import NamedTuple, Self

import torch
from torch import Tensor


class Pose(NamedTuple):
    """shape ↦ scale · rotation · shape + shift"""

    rotation: Tensor  # (N, 3, 3)
    scale: Tensor  # (N,)
    shift: Tensor  # (N, 2)

    def place(self, shape: Tensor) -> Tensor:
        """`shape` (K, 3) → (N, K, 3): x and y in the picture, and the depth."""
        turned = self.scale[:, None, None] * shape @ self.rotation.mT
        return turned + torch.nn.functional.pad(self.shift, (0, 1))[:, None]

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
        camera = torch.linalg.solve(weighted @ (shape - start) + ridge, weighted @ (points - end)).mT
        left, values, right = torch.linalg.svd(camera, full_matrices=False)
        rows, scale = left @ right, values.mean(1) + 1e-6
        rotation = torch.cat([rows, rows[:, :1].cross(rows[:, 1:], dim=-1)], 1)
        return cls(rotation, scale, (end - scale[:, None, None] * start @ rows.mT)[:, 0])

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
        step = torch.linalg.solve(system, weighted @ errors)[..., 0].clamp(-0.5, 0.5)
        turn = torch.linalg.cross(torch.eye(3, device=x.device)[None], step[:, None, :3])
        return Pose(
            torch.linalg.matrix_exp(turn) @ self.rotation, self.scale * step[:, 3].exp(), self.shift + step[:, 4:6]
        )

    @classmethod
    def fit(cls, shape: Tensor, points: Tensor, weights: Tensor, tolerance: float = 0.05, steps: int = 5) -> "Pose":
        """The pose of `shape` (K, 3) at `points` (N, K, 2). Those over `tolerance` from their place count less."""
        pose: Pose = cls.guess(shape, points.detach(), weights.detach())
        for step in range(steps):
            misses = (pose.place(shape)[..., :2] - points).square().sum(-1).detach()
            pose = pose.refined(shape, points, weights / (1 + misses / (tolerance * max(1, 3 - step)) ** 2))
        return pose


def _shares(weights: Tensor) -> Tensor:
    """(N, K) → (N, K, 1), summing to 1."""
    return torch.nn.functional.normalize(weights + 1e-9, p=1)[..., None]
