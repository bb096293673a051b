"""Losses on points in feature maps."""

from torch import Tensor

from zoo.nn.matching import SHARPNESS, sample, similarity


def matching_loss(vectors: Tensor, maps: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy between where `vectors` (N, Q, C) match in `maps` (N, C, H, W) and `targets` (N, Q, 2).

    A target is shared bilinearly among its four cells, which teaches positions finer than a cell.
    """
    vectors = SHARPNESS * vectors
    losses = similarity(vectors, maps).flatten(2).float().logsumexp(-1) - (vectors * sample(maps, targets)).sum(-1)
    return weighted_mean(losses, weights * in_view(targets))


def in_view(points: Tensor) -> Tensor:
    """(..., 2) → 1 inside the crop, else 0."""
    return (points.abs().amax(-1) < 1).float()


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-6)
