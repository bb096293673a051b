"""What the decoders should make of a picture."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from trainers.faces.pictures import OVAL, Layer, Picture
from trainers.faces.plans import View
from zoo.backbones.vit_weights import PATCH
from zoo.faces import KINDS
from zoo.geometry.boxes import centres, sides
from zoo.geometry.windows import Window
from zoo.models.faces_scheme import MIRRORED, NAMES

CELL = PATCH / 2  # pixels
MATCHES = 24  # for a pair of views
SPREAD = 0.12  # of a head's peak, in its sides


def stacked(rows: Sequence[tuple], device: torch.device) -> list[Tensor]:
    return [torch.tensor(np.array(column), dtype=torch.float32, device=device) for column in zip(*rows, strict=True)]


class HeadTargets(NamedTuple):
    """In the view's coordinates, and NaN where not known. Those of a batch have N in front."""

    points: Tensor  # (K + 2, 2): the points, the box's centre, and an eye of unknown side
    visible: Tensor  # (K,)
    head: Tensor  # 1 or 0
    kind: Tensor
    roll: Tensor  # degrees
    log_side: Tensor

    @classmethod
    def of(cls, views: Sequence[View], device: torch.device) -> Self:
        return cls(*stacked([_head_targets(view) for view in views], device))


def _head_targets(view: View) -> tuple:
    (photo, window, *_), head = view.picture.layers[0], view.head
    if head is None:
        return np.full((len(NAMES) + 2, 2), np.nan), np.full(len(NAMES), np.nan), 0, np.nan, np.nan, np.nan
    order = _order(window)
    points, visible = head.points[order], head.visible[order]
    outside = ((points < -1) | (points > photo.size)).any(1) | (np.abs(window.to_view(points)) > 1.03).any(1)
    placed = window.to_view(np.vstack([points, centres(head.box), head.eye]))
    log_side = np.log(sides(head.box) / window.side)
    return placed, np.where(outside, 0, visible), 1, KINDS.index(head.kind), window.roll_in_view(head.roll), log_side


def _order(window: Window) -> list[int]:
    """Which of a head's points has each name in the view."""
    return list(MIRRORED if window.mirrored else range(len(NAMES)))


def dense_matches(first: View, second: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Places (MATCHES, 2) in each of two heads' views that correspond, and how far to trust each (MATCHES,)."""
    assert first.head is not None
    assert second.head is not None
    heads, windows = (first.head, second.head), [view.picture.layers[0].window for view in (first, second)]
    alike, trust = windows[0].mirrored == windows[1].mirrored, 1.0
    if alike and first.head is second.head:
        places = [centres(first.head.box) + rng.uniform(-0.45, 0.45, (MATCHES, 2)) * sides(first.head.box)] * 2
    elif alike and len(first.head.dense) == len(second.head.dense) >= MATCHES:
        chosen = rng.permutation(len(first.head.dense))[:MATCHES]
        places = [head.dense[chosen] for head in heads]
    else:  # between the points that both have
        orders = list(map(_order, windows))
        seen = [(head.visible[o] == 1) & np.isfinite(head.points[o, 0]) for head, o in zip(heads, orders, strict=True)]
        shared = np.flatnonzero(seen[0] & seen[1])
        shares = rng.dirichlet(np.full(len(shared), 0.3), MATCHES)
        places = [shares @ head.points[order][shared] for head, order in zip(heads, orders, strict=True)]
        trust = 0.3 * (len(shared) > 1)
    start, end = (window.to_view(points) for window, points in zip(windows, places, strict=True))
    inside = (np.abs([start, end]) < 1).all((0, 2))
    return np.nan_to_num(start), np.nan_to_num(end), np.where(inside, trust, 0)


class SceneTargets(NamedTuple):
    """For each cell of N scenes, (N, H, W), the head that it is nearest to being the centre of."""

    heat: Tensor
    offset_x: Tensor  # in sides of the head
    offset_y: Tensor
    side: Tensor  # in cells
    roll: Tensor
    complete: Tensor  # 1 where there is surely no unlabelled head

    @classmethod
    def of(cls, pictures: Sequence[Picture], device: torch.device) -> Self:
        return cls(*stacked([tuple(_scene_targets(picture)) for picture in pictures], device))


def _scene_targets(picture: Picture) -> np.ndarray:
    y, x = np.mgrid[: round(picture.size / CELL), : round(picture.size / CELL)] + 0.5
    maps = np.zeros((len(SceneTargets._fields), *x.shape))
    maps[3] = 1
    for layer in picture.layers:
        own = _covers(layer, x * CELL, y * CELL)
        maps[0, own], maps[-1, own] = 0, layer.photo.complete
        for head in layer.photo.heads:
            (left, top), side = layer.place(centres(head.box)) / CELL, sides(head.box) * layer.size / layer.window.side
            side /= CELL
            heat = own * np.exp(-((x - left) ** 2 + (y - top) ** 2) / (2 * max(0.7, SPREAD * side) ** 2))
            values = (heat, (left - x) / side, (top - y) / side, side, layer.window.roll_in_view(head.roll))
            maps[:-1] = np.where(heat > maps[0], np.broadcast_arrays(*values), maps[:-1])
    return maps


def _covers(layer: Layer, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    across, down = (x - layer.left) / layer.size - 0.5, (y - layer.top) / layer.size - 0.5
    return np.hypot(across, down) < OVAL if layer.oval else np.maximum(np.abs(across), np.abs(down)) < 0.5
