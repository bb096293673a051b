"""The teacher's matches between pairs of faces: the targets of the matching loss."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.dife.atlas import Placement, carry
from zoo.nn.matching import SHARPNESS, favour, grid, peaks, sample, similarity


class Taught(NamedTuple):
    """What the teacher knows of N faces."""

    features: Tensor  # (N, C, H, W)
    parts: Placement

    def rolled(self, shift: int) -> "Taught":
        order = torch.arange(len(self.features)).roll(shift)
        return Taught(self.features[order], self.parts.of(order, self.features.device))


def choose_queries(faces: Taught, count: int) -> Tensor:
    """(N, count, 2), mostly on the distinctive parts of each face."""
    size, device = faces.features.shape[-1], faces.features.device
    cells = torch.multinomial(faces.parts.headness.flatten(1) ** 1.5, count, replacement=True)
    return grid(size, device)[cells] + (2 * torch.rand(*cells.shape, 2, device=device) - 1) / size


def match(queries: Tensor, source: Taught, target: Taught, use_atlas: bool) -> tuple[Tensor, Tensor]:
    """The matches (N, Q, 2) of `queries` (N, Q, 2), and weights (N, Q) that fall where a match does not lead back."""
    odds = (source.features.flatten(2).mT @ target.features.flatten(2)).mul_(SHARPNESS).exp_()
    there, likeness = _follow(queries, source, target, odds.sum(1), use_atlas)
    back, _ = _follow(there, target, source, odds.sum(2), use_atlas)
    returns = (-(back - queries).square().sum(-1) / (2 * 0.12**2)).exp()
    return there, returns * likeness.clamp(min=0)


def _follow(
    points: Tensor, source: Taught, target: Taught, popularity: Tensor, use_atlas: bool
) -> tuple[Tensor, Tensor]:
    descriptors = F.normalize(sample(source.features, points), dim=-1)
    logits = similarity(descriptors.to(target.features.dtype), target.features).float().mul_(SHARPNESS)
    logits -= 0.5 * popularity.float().log().view_as(logits[:, :1])  # or a few cells would attract most matches
    expected, spread = (carry(points, source.parts, target.parts), 0.13) if use_atlas else (points, 0.32)
    found, _ = peaks(favour(logits, expected, spread))
    return found, (descriptors * sample(target.features, found)).sum(-1)
