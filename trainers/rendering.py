"""Rotate and render (Tourani et al., Algorithm 3): a face lifted by its depth, turned, and drawn with a z-buffer."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.augment import CONTEXT
from zoo.geometry.crops import PADDING
from zoo.nn.matching import grid

DEPTH_CELLS = 36  # along each side of a stored crop
FALL_OFF, BACKDROP = 1.5, 0.5  # how steeply, and how far, the depth falls away around the landmarks


def depth_between(landmarks: Tensor) -> Tensor:
    """Maps (N, 1, DEPTH_CELLS, DEPTH_CELLS) over stored crops, that pass smoothly through `landmarks` (N, K, 3)."""
    gaps = torch.cdist(CONTEXT * grid(DEPTH_CELLS, landmarks.device)[None], landmarks[..., :2])
    near = (-gaps.square() / (2 * 0.07**2)).softmax(-1) @ landmarks[..., 2:]
    beyond = (FALL_OFF * (gaps.amin(-1, keepdim=True) - 0.12)).clamp(0, BACKDROP)
    return F.avg_pool2d((near + beyond).view(-1, 1, DEPTH_CELLS, DEPTH_CELLS), 3, 1, 1, count_include_pad=False)


def turned(points: Tensor, turns: Tensor, pivots: Tensor) -> Tensor:
    """`points` (N, K, 3), turned by `turns` (N, 3, 3) about `pivots` (N, 1, 3)."""
    return (points - pivots) @ turns.mT + pivots


def render(crops: Tensor, depths: Tensor, turns: Tensor, pivots: Tensor) -> Tensor:
    """Stored `crops` (N, S, S, 3) with `depths` (N, 1, H, W), as `turned` moves their pixels → uint8 (N, S, S, 3).

    The z-buffer keeps where each place came from rather than its colour, so that stretched surfaces have no holes.
    """
    count, size, cells = len(crops), crops.shape[1], crops.shape[1] // 2
    places = grid(size, crops.device).expand(count, -1, -1)
    cloud = torch.cat([CONTEXT * places, F.interpolate(depths, size, mode="bilinear").flatten(2).mT], -1)
    moved = turned(cloud, turns, pivots)
    landing, depth = moved[..., :2] / CONTEXT, moved[..., 2]
    x, y = ((landing + 1) / 2 * cells).floor().long().unbind(-1)
    cell = (y * cells + x).masked_fill(landing.abs().amax(-1) >= 1, cells**2).clamp(0, cells**2)
    nearest = depth.new_full((count, cells**2 + 1), torch.inf).scatter_reduce(1, cell, depth, "amin")
    shown = (depth < nearest.gather(1, cell) + 0.05)[:, None]
    origins = F.pad(places - landing, (0, 1), value=1).mT * shown
    sums = origins.new_zeros(count, 3, cells**2 + 1).scatter_add(2, cell[:, None].expand(-1, 3, -1), origins)
    sums = sums[..., :-1].view(count, 3, cells, cells)
    for _ in range(2):
        sums = sums.where(sums[:, 2:] > 0, F.avg_pool2d(sums, 3, 1, 1))
    offsets = F.interpolate((sums[:, :2] / sums[:, 2:]).nan_to_num(9), size, mode="bilinear")
    padding = depth.new_tensor(PADDING)[:, None, None]
    sources = places.view(count, size, size, 2) + offsets.permute(0, 2, 3, 1)
    pixels = F.grid_sample(crops.permute(0, 3, 1, 2) - padding, sources, align_corners=False) + padding
    return pixels.round().byte().permute(0, 2, 3, 1)
