"""Aligned, generated faces, shown as loosely as a box frames a real one."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.augment import Warp, occlude, recolour, uniform
from zoo.nn.matching import grid

LOOSENESS = (2.0, 3.0)  # times the usual shift, across and down
LOWER = (0, 0.15)  # a box takes in any ears, so a face tends to sit below its middle
MARGINS = (0.9, 1.2)  # times the usual zoom
MUZZLE, MUZZLE_RADIUS, PARALLAX = (0, 0.25), 0.3, 0.16  # in crop coordinates
RADII = (0.7, 1.1)  # of the oval that is kept of a picture, in crop coordinates


def loose_views(faces: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """uint8 `faces` (N, S, S, 3) → views (N, S, S, 3), and where those show their `places` (N, Q, 2).

    Only the face may tell where its parts are. So each gets a warp of its own, and clutter hides its picture's edges.
    None is mirrored: the teachers' features would then teach that the left eye is the right one.
    """
    count, size, device = len(faces), faces.shape[1], faces.device
    warp = Warp.random(count, 0.6, False, device)
    margins, looseness = uniform(*MARGINS, count, 1, 1).to(device), warp.shift.new_tensor(LOOSENESS)
    warp = warp._replace(matrix=warp.matrix * margins, shift=warp.shift * looseness - warp.shift.new_tensor(LOWER))
    warp = warp._replace(bend=warp.bend + _parallax(warp))
    shown = warp.to_source(grid(size // 4, device).expand(count, -1, -1))
    centres, radii = uniform(-0.15, 0.15, count, 1, 2).to(device), uniform(*RADII, count, 1, 2).to(device)
    oval = ((shown - centres) / radii).norm(dim=-1)
    inside = (8 * (1 - torch.maximum(oval, shown.abs().amax(-1)))).clamp(0, 1)
    inside = F.interpolate(inside.view(count, 1, size // 4, size // 4), size, mode="bilinear")
    views = _clutter(faces).lerp(warp.render(faces, 1, size), inside)
    views = occlude(recolour(_crisper(views), coats=True, sharpness=0.55), 0.15)
    return views.permute(0, 2, 3, 1).contiguous(), warp.to_view(places)


def _crisper(views: Tensor) -> Tensor:
    """`views` (N, 3, S, S) with more contrast and detail: a small generator draws less of both than photos have."""
    contrast, detail = torch.rand(2, len(views), 1, 1, 1).to(views.device)
    views = torch.lerp(F.avg_pool2d(views, 3, 1, 1, count_include_pad=False), views, 1 + 2 * detail)
    return torch.lerp(views.mean((2, 3), keepdim=True), views, 1 + contrast / 2)


def _parallax(warp: Warp) -> Tensor:
    """Bends (N, 2, G, G) that move the muzzle against the eyes, as a turn of the head does."""
    count, _, _, side = warp.bend.shape
    places = warp.to_source(grid(side, warp.bend.device).expand(count, -1, -1))
    muzzle = (-(places - places.new_tensor(MUZZLE)).square().sum(-1) / MUZZLE_RADIUS**2 / 2).exp()
    return uniform(-PARALLAX, PARALLAX, count, 2, 1, 1).to(muzzle.device) * muzzle.view(count, 1, side, side)


def _clutter(faces: Tensor) -> Tensor:
    """(N, 3, S, S): each of `faces` (N, S, S, 3), or another, bent past recognition."""
    count, size = faces.shape[:2]
    places = F.interpolate(uniform(-1, 1, count, 2, 4, 4).to(faces.device), size, mode="bicubic").permute(0, 2, 3, 1)
    pixels = faces[torch.randint(count, (count,))].permute(0, 3, 1, 2).float()
    return F.grid_sample(pixels, places, padding_mode="reflection", align_corners=False)
