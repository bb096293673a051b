"""Aligned, generated faces, shown as loosely as a box frames a real one."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.augment import Warp, chance, occlude, recolour, rotations, uniform
from zoo.geometry.crops import PADDING
from zoo.nn.matching import grid

LOOSENESS = (2.0, 3.0)  # times the usual shift, across and down
LOWER = (0, 0.15)  # a box takes in any ears, so a face tends to sit below its middle
MARGINS = (0.9, 1.2)  # times the usual zoom
MUZZLE, MUZZLE_RADIUS, PARALLAX = (0, 0.25), 0.3, 0.16  # in crop coordinates
STEEP, TILT = 0.12, 1.3  # the share of views that tilt further, and by how many radians at most
DARK, GAMMA = 0.15, 2.6  # the share with a black coat, which the generators draw as a blot
CUT_OFF, BAR = 0.12, 0.25  # the chance that a box reaches past a side of its photo, and by what share at most
RADII = (0.7, 1.1)  # of the oval that is kept of a picture, in crop coordinates


def loose_views(faces: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """uint8 `faces` (N, S, S, 3) → views (N, S, S, 3), and where those show their `places` (N, Q, 2).

    Only the face may tell where its parts are. So each gets a warp of its own, and clutter hides its picture's edges.
    None is mirrored: the teachers' features would then teach that the left eye is the right one.
    """
    count, size, device = len(faces), faces.shape[1], faces.device
    warp = Warp.random(count, 0.6, False, device)
    margins, looseness = uniform(*MARGINS, count, 1, 1).to(device), warp.shift.new_tensor(LOOSENESS)
    tilts = uniform(-TILT, TILT, count) * chance(STEEP, count)  # aligned faces are upright, but animals lie down
    matrix = rotations(tilts).to(device) @ warp.matrix * margins
    warp = warp._replace(matrix=matrix, shift=warp.shift * looseness - warp.shift.new_tensor(LOWER))
    warp = warp._replace(bend=warp.bend + _parallax(warp))
    shown = warp.to_source(grid(size // 4, device).expand(count, -1, -1))
    centres, radii = uniform(-0.15, 0.15, count, 1, 2).to(device), uniform(*RADII, count, 1, 2).to(device)
    oval = ((shown - centres) / radii).norm(dim=-1)
    inside = (8 * (1 - torch.maximum(oval, shown.abs().amax(-1)))).clamp(0, 1)
    inside = F.interpolate(inside.view(count, 1, size // 4, size // 4), size, mode="bilinear")
    views = _clutter(faces).lerp(warp.render(faces, 1, size), inside)
    views = _cut_off(occlude(recolour(_crisper(_darker(views)), coats=True, sharpness=0.55), 0.15))
    return views.permute(0, 2, 3, 1).contiguous(), warp.to_view(places)


def _darker(views: Tensor) -> Tensor:
    """Some of `views` (N, 3, S, S), with little but their highlights left."""
    gammas = uniform(1, GAMMA, len(views), 1, 1, 1).where(chance(DARK, len(views), 1, 1, 1), 1)
    return 255 * (views.clamp(min=0) / 255) ** gammas.to(views.device)


def _cut_off(views: Tensor) -> Tensor:
    """`views` (N, 3, S, S), with padding along some of their sides."""
    limits = (1 - 2 * uniform(0, BAR, len(views), 4, 1) * chance(CUT_OFF, len(views), 4, 1)).to(views.device)
    x, y = grid(views.shape[-1], views.device).T
    outside = (torch.stack([x, y, -x, -y]) > limits).any(1).view_as(views[:, :1])
    return views.where(~outside, views.new_tensor(PADDING)[:, None, None])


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
