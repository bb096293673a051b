"""A small pose network on top of landmarks."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.matching import sample
from zoo.nn.rigid import Pose

SEEN, HIDDEN = 8, 64  # channels kept at each landmark, and the hidden layer's


class PoseHead(nn.Module):
    """The pose of a rigid shape at the landmarks, corrected by how the face looks there."""

    shape: Tensor  # (K, 3), at rest

    def __init__(self, landmarks: int, latent_width: int) -> None:
        super().__init__()
        self.register_buffer("shape", torch.zeros(landmarks, 3))
        self.see = nn.Sequential(nn.Dropout(0.3), nn.Linear(latent_width, SEEN))
        self.hidden = nn.Sequential(nn.Linear(landmarks * (SEEN + 3) + 9, HIDDEN), nn.GELU())
        self.correct = nn.Linear(HIDDEN, 6, bias=False)
        nn.init.zeros_(self.correct.weight)

    def forward(self, latents: Tensor, points: Tensor, scores: Tensor) -> Tensor:
        """`latents` (N, Z, h, w), with `points` (N, K, 2) and their `scores` (N, K) → rotations (N, 3, 3)."""
        fitted = Pose.fit(self.shape, points, scores.square()).rotation
        each = [self.see(sample(latents, points)), points - points.mean(1, keepdim=True), scores[..., None]]
        hidden = self.hidden(torch.cat([torch.cat(each, -1).flatten(1), fitted.flatten(1)], 1))
        return rotation_from_rows(fitted[:, :2] + 0.1 * self.correct(hidden).view(-1, 2, 3))


def rotation_from_rows(rows: Tensor) -> Tensor:
    """Rotations (N, 3, 3) whose first two rows are near those of `rows` (N, 2 or 3, 3)."""
    first, third = F.normalize(rows[:, 0]), F.normalize(rows[:, 0].cross(rows[:, 1], dim=1))
    return torch.stack([first, third.cross(first, dim=1), third], 1)
