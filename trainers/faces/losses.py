"""The reader's losses. What a set does not label costs nothing."""

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.faces.targets import HeadTargets
from zoo.fitting.centres import roll_loss
from zoo.fitting.losses import in_view, matching_loss, weighted_mean
from zoo.nn.decoders import Reading
from zoo.nn.matching import cell_centres, normalised, peaks, sample

# The eyes, nose and mouth, then the rest, whose labels are looser; the box's centre; and an eye of unknown side.
POINT_WEIGHTS = (1, 1, 1, 1, 0.5, 0.5, 0.5, 0.7, 0.7, 0.3, 0.3, 0.3, 1)
LABEL_SPREAD = 0.04  # in a view's coordinates
PARTNERS = 4  # other heads whose points are looked for in each view


def reader_losses(reading: Reading, targets: HeadTargets, hidden_weight: float) -> dict[str, Tensor]:
    maps, points, head = normalised(reading.heatmaps), targets.points.nan_to_num(9), targets.head
    maps = torch.cat([maps, maps[:, :2].logsumexp(1, keepdim=True)], 1)
    weights = in_view(points) * _point_weights(points)
    x, y = (-(((cell_centres(maps.shape[-1], maps.device) - points[..., None]) / LABEL_SPREAD) ** 2) / 2).unbind(2)
    entropy = -(y.softmax(-1)[..., None, :] @ maps @ x.softmax(-1)[..., None])[..., 0, 0]
    gaps = (peaks(maps, 3)[0] - points).norm(dim=-1)
    hidden = F.binary_cross_entropy_with_logits(reading.visible, targets.visible.nan_to_num(), reduction="none")
    hidden = hidden * torch.where(targets.visible == 0, hidden_weight, 1.0)
    kinds = F.cross_entropy(reading.kinds, targets.kind.nan_to_num().long(), reduction="none", label_smoothing=0.02)
    return {
        "heatmaps": weighted_mean(entropy, weights),
        "precision": 10 * weighted_mean(gaps.clamp(max=0.15), weights),
        "visible": 2 * weighted_mean(hidden, targets.visible.isfinite() * _point_weights(points)[:-2]),
        "head": F.binary_cross_entropy_with_logits(reading.head, 0.005 + 0.99 * head),
        "kind": 0.3 * weighted_mean(kinds, head),
        "roll": 0.5 * weighted_mean(roll_loss(reading.rolls, targets.roll.nan_to_num()), head),
        "side": 2 * weighted_mean((reading.log_side - targets.log_side.nan_to_num()).abs(), head),
    }


def named_matching_loss(embedding: Tensor, targets: HeadTargets) -> Tensor:
    """Each visible point of some other heads, of any species, must be found at its namesake."""
    count = targets.visible.shape[1]
    points = targets.points[:, :count].nan_to_num(9)
    seen = in_view(points) * (targets.visible == 1) * _point_weights(targets.points)[:count]
    vectors = F.normalize(sample(embedding, points), dim=-1)
    others, known = (torch.cat([x.roll(shift + 1, 0) for shift in range(PARTNERS)], 1) for x in (vectors, seen))
    return matching_loss(others, embedding, points.repeat(1, PARTNERS, 1), known * (seen > 0).repeat(1, PARTNERS))


def dense_matching_loss(embedding: Tensor, places: Tensor, trust: Tensor) -> Tensor:
    """The N views are pairs in a row, and `places` (N, Q, 2) correspond within each pair."""
    vectors = F.normalize(sample(embedding, places), dim=-1)
    return matching_loss(vectors.unflatten(0, (-1, 2)).flip(1).flatten(0, 1), embedding, places, trust)


def _point_weights(points: Tensor) -> Tensor:
    """For `points` (N, K + 2, 2). Those of another scheme than ours count alike."""
    count = points.shape[1]
    return points.new_tensor(POINT_WEIGHTS if count == len(POINT_WEIGHTS) else (1,) * (count - 2) + POINT_WEIGHTS[-2:])
