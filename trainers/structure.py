"""One 3D shape and every image's pose, from 2D landmarks alone. For heads seen from any side, see `viewpoints`."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.rigid import Pose

ROUNDS = 60
GIVE = 0.05  # see `Pose.refined`
MIRROR = (-1.0, 1.0, 1.0)


class Structure(NamedTuple):
    shape: Tensor  # (K, 3)
    poses: Pose
    noise: Tensor  # (K,), how far each landmark typically is from its place in the shape

    def centred(self) -> "Structure":
        """With the shape about its own middle, and at its typical size."""
        shape, poses, noise = self
        size, shift = poses.scale.median(), poses.place(shape).mean(1)[:, :2]
        return Structure((shape - shape.mean(0)) * size, Pose(poses.rotation, poses.scale / size, shift), noise)


def facing(shape: Tensor, rotations: Tensor) -> Tensor:
    """(N, K), from 1 for a landmark turned to the camera to near 0 for one behind the head, taken as a ball."""
    centre = shape.mean(0) + shape.new_tensor([0, 0, 0.8]) * shape[:, 0].std()
    return (9 * (0.1 - (F.normalize(shape - centre) @ rotations.mT)[..., 2])).sigmoid()


def recover(points: Tensor, weights: Tensor, mirror: list[int] | None = None) -> Structure:
    """From `points` (N, K, 2) with `weights` (N, K), fitting poses and shape alternately.

    A picture cannot tell a face from its hollow mask, so the shape starts as a dome towards the camera. With each
    point's `mirror` partner it is symmetric.
    """
    flat = (weights[..., None] * (points - points.mean(1, keepdim=True))).sum(0) / weights.sum(0)[:, None]
    shape = torch.cat([flat, 0.4 * flat.square().sum(1, keepdim=True) / flat.std()], 1)
    noise = torch.full((len(shape),), 0.05)
    poses, trust = Pose.guess(shape, points, weights), weights
    for index in range(ROUNDS):
        for _ in range(2):
            poses = poses.refined(shape, points, trust, GIVE)
        misses = (poses.place(shape)[..., :2] - points).norm(dim=-1) / poses.scale[:, None] * poses.scale.median()
        seen = weights * facing(shape, poses.rotation)
        noise = (seen * misses.clamp(max=0.2)).sum(0) / seen.sum(0) + 0.01
        trust = seen / (misses.square() + (noise + 0.2 * max(0, 1 - index / 8)).square())
        # Overshooting speeds up the slow trade between the shape's depth and the poses' angles.
        shape = shape.lerp(triangulate(points, trust, poses, shape, mirror), 1.6 if index < ROUNDS - 5 else 1)
        if mirror:
            shape = (shape + shape[mirror] * shape.new_tensor(MIRROR)) / 2
    return Structure(shape, poses, noise).centred()


def triangulate(points: Tensor, weights: Tensor, poses: Pose, before: Tensor, mirror: list[int] | None) -> Tensor:
    """The shape (K, 3) that `poses` put nearest to `points` (N, K, 2). What they leave open stays as `before`."""
    cameras = poses.scale[:, None, None] * poses.rotation[:, :2]
    systems = torch.einsum("nk,nij->kij", weights, cameras.mT @ cameras)
    targets = (weights[..., None] * (points - poses.shift[:, None]) @ cameras).sum(0)
    if mirror:
        flip = points.new_tensor(MIRROR)
        systems, targets = systems + systems[mirror] * flip.outer(flip), targets + targets[mirror] * flip
    stay = 1e-4 * weights.sum(0).mean()  # for depths that no image shows
    return torch.linalg.solve(systems + stay * torch.eye(3), targets + stay * before)
