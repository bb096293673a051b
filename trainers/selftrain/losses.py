"""Stage 1's losses. Points are (N, M, 2), with the same cluster in the same column."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.losses import in_view, weighted_mean
from zoo.nn.matching import favour, sample

MARGIN = 0.8
APART = 0.2  # in crop coordinates; places nearer than this are not pushed apart
RANDOM_PLACES = 32


def detector_loss(logits: Tensor, points: Tensor) -> Tensor:
    """The squared error, per point, between the detector's `logits` (N, H, W) and a narrow peak on each point."""
    wanted = favour(torch.zeros_like(logits[:, None]), points, 1.4 / logits.shape[-1]).amax(1).exp()
    return (logits.sigmoid() - wanted).square().sum() / in_view(points).sum().clamp(min=1)


def descriptor_loss(embedding: Tensor, points: Tensor) -> Tensor:
    """The contrastive loss on `embedding` (N, C, H, W), whose second half pairs up with its first.

    A cluster's members in a pair attract each other. Each repels the other places in its own image.
    """
    shown = in_view(points)
    places = torch.cat([points, 2 * torch.rand(len(points), RANDOM_PLACES, 2, device=points.device) - 1], 1)
    everywhere = F.normalize(sample(embedding, places), dim=-1)
    vectors = everywhere[:, : points.shape[1]]
    attraction = weighted_mean(torch.sub(*vectors.chunk(2)).square().sum(-1), torch.mul(*shown.chunk(2)))
    distances = (2 - 2 * (vectors @ everywhere.mT).float()).clamp(min=1e-4).sqrt()
    others = shown[..., None] * in_view(places)[:, None] * (torch.cdist(points, places) > APART)
    # Summed over the other places: nearly all are past the margin already, and a mean would hide the rest.
    repulsion = ((MARGIN - distances).relu().square() * others).sum() / shown.sum().clamp(min=1)
    return attraction + repulsion
