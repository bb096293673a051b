"""A generator would learn to draw the flat padding of boxes that reach past their photos."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.geometry.crops import PADDING

MOST_PADDING = 0.3  # of a crop; one with more is left out, unless most are like it


def without_padding(crops: Tensor) -> Tensor:
    """uint8 (N, S, S, 3) → (M, S, S, 3), with a blur of the nearest colours in place of the padding, as in FFHQ."""
    flat = (crops == crops.new_tensor(PADDING)).all(-1)[:, None].float()
    # A lone pixel of that colour is the photo's own, and those at the padding's edge are mixed with it.
    padded = F.max_pool2d(-F.max_pool2d(-flat, 3, 1, 1), 5, 1, 2)
    shares = padded.mean((1, 2, 3))
    kept = shares <= shares.median().clamp(min=MOST_PADDING)
    return _filled(crops[kept].permute(0, 3, 1, 2).float(), 1 - padded[kept]).round().byte().permute(0, 2, 3, 1)


def _filled(images: Tensor, known: Tensor) -> Tensor:
    """`images` (N, 3, S, S), taking from ever coarser copies as far as they are not `known` (N, 1, S, S)."""
    if images.shape[-1] == 1:
        return images
    share = F.avg_pool2d(known, 2)
    coarse = _filled(F.avg_pool2d(images * known, 2) / share.clamp(min=1e-6), share.ceil())
    return torch.lerp(F.interpolate(coarse, images.shape[2:], mode="bilinear"), images, known)
