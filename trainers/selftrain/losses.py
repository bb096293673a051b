"""Stage 1's losses. Points are (N, M, 2), with the same cluster in the same column."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.losses import in_view, matching_loss
from zoo.nn.matching import favour, sample


def detector_loss(logits: Tensor, points: Tensor) -> Tensor:
    """The cross-entropy, per point, between the detector's `logits` (N, H, W) and a narrow peak on each point."""
    wanted = favour(torch.zeros_like(logits[:, None]), points, 1.4 / logits.shape[-1]).amax(1).exp()
    return F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / in_view(points).sum().clamp(min=1)


def descriptor_loss(embedding: Tensor, points: Tensor) -> Tensor:
    """The contrastive loss on `embedding` (N, C, H, W), whose second half pairs up with its first.

    A point must pick its cluster's member in the other image out of all the cells there. A margin would leave
    the cells around that member alike, and so blur the landmark.
    """
    vectors, half = F.normalize(sample(embedding, points), dim=-1), len(points) // 2
    return matching_loss(vectors.roll(half, 0), embedding, points, in_view(points).roll(half, 0))
