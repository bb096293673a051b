"""What a finder should make of a picture, and its losses."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.losses import weighted_mean
from zoo.nn.decoders import ROLLS, Scan

SPREAD = 0.12  # of a head's peak, in its sides
SUSPECT = 0.45  # a score from which an unlabelled place may well hold a head


class Centres(NamedTuple):
    """For each cell of N scenes, (N, H, W), the head that it is nearest to being the centre of."""

    heat: Tensor
    offset_x: Tensor  # in sides of the head
    offset_y: Tensor
    side: Tensor  # in cells
    roll: Tensor
    complete: Tensor  # 1 where there is surely no unlabelled head


def blank_centres(cells: int) -> np.ndarray:
    """One scene's `Centres` (6, cells, cells), with no head."""
    maps = np.zeros((len(Centres._fields), cells, cells))
    maps[Centres._fields.index("side")] = 1
    return maps


def add_centre(maps: np.ndarray, centre: np.ndarray, side: float, roll: float, shown: np.ndarray | bool = True) -> None:
    """Put a head, measured in cells, into those of one scene's `maps` (6, H, W) in which it is `shown`."""
    (left, top), (y, x) = centre, np.indices(maps.shape[1:]) + 0.5
    heat = shown * np.exp(-((x - left) ** 2 + (y - top) ** 2) / (2 * max(0.7, SPREAD * side) ** 2))
    values = np.stack(np.broadcast_arrays(heat, (left - x) / side, (top - y) / side, side, roll))
    nearer = heat > maps[0]
    maps[:-1, nearer] = values[:, nearer]


def finder_losses(scan: Scan, targets: Centres) -> dict[str, Tensor]:
    """The quality focal loss (Li et al. 2020) on the centres, with small heads counting nearly as much as large."""
    logits, heat, near = scan.logits[:, 0], targets.heat, targets.heat > 0.02
    scores = logits.sigmoid()
    weights = torch.where(near, (8 / targets.side).clamp(0.15, 2), 1.0)
    weights = weights * torch.where(~near & (scores > SUSPECT), targets.complete.clamp(min=0.05), 1.0)
    focal = F.binary_cross_entropy_with_logits(logits, heat, reduction="none") * (scores - heat).square()
    inner = (heat > 0.2) * heat / targets.side.clamp(min=5).square()
    offsets = (scan.offsets - torch.stack([targets.offset_x, targets.offset_y], 1)).abs().sum(1)
    return {
        "centres": 0.5 * (weights * focal).sum() / len(heat),
        "boxes": weighted_mean(2 * offsets + 2 * (scan.log_sides[:, 0] - targets.side.log()).abs(), inner),
        "finder_roll": 0.5 * weighted_mean(roll_loss(scan.rolls.permute(0, 2, 3, 1), targets.roll), inner),
    }


def roll_loss(logits: Tensor, degrees: Tensor) -> Tensor:
    """Cross-entropy of `logits` (..., ROLLS) with a von Mises distribution around `degrees` (...)."""
    steps = torch.arange(ROLLS, device=logits.device) * 360 / ROLLS
    return -((12 * (degrees[..., None] - steps).deg2rad().cos()).softmax(-1) * logits.log_softmax(-1)).sum(-1)
