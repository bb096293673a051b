"""What the trainers ask of landmarks that they have found, all without a labelled point."""

import torch
from torch import Tensor

SAME_PLACE = 0.1  # in crop coordinates
MIRROR_SHARE = 0.7  # of the images, on which a pair must agree


def mirror_partners(points: Tensor, mirrored: Tensor) -> list[int]:
    """Each landmark's partner, or -1, from its `points` (N, K, 2), NaN if missing, and those on the mirror images."""
    gaps = (points[:, :, None] - mirrored[:, None] * points.new_tensor([-1, 1])).norm(dim=-1)
    share, best = ((gaps < SAME_PLACE).sum(0) / gaps.isfinite().sum(0).clamp(min=1)).max(1)
    agreed = (best[best] == torch.arange(len(best))) & (torch.minimum(share, share[best]) > MIRROR_SHARE)
    return best.masked_fill(~agreed, -1).tolist()


def steadiness(points: Tensor) -> Tensor:
    """(K,), up to 1: how little each of the landmarks `points` (N, K, 2) moves among the others. Outlines slide."""
    offsets = points[:, :, None] - points[:, None]
    return 1 - (offsets - offsets.median(0).values).norm(dim=-1).mean((0, 2))


def best_distinct(points: Tensor, merits: Tensor, count: int) -> list[int]:
    """The `count` landmarks of `points` (N, K, 2) with the highest `merits` (K,), from 0 to 1. Doubles come last."""
    doubles = (points[:, :, None] - points[:, None]).norm(dim=-1).nanmedian(0).values < 0.7 * SAME_PLACE
    chosen = list[int]()
    for _ in range(count):
        ranks = merits - doubles[chosen].any(0).float()
        ranks[chosen] = -torch.inf
        chosen.append(int(ranks.argmax()))
    return sorted(chosen)
