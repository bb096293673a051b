"""What the decoders should make of a picture."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from trainers.faces.pictures import Picture
from trainers.faces.plans import View
from zoo.backbones.vit_weights import PATCH
from zoo.faces import KINDS
from zoo.fitting.centres import Centres, add_centre, blank_centres
from zoo.geometry.boxes import centres, sides
from zoo.models.faces_scheme import FACE, Scheme

CELL = PATCH / 2  # pixels
MATCHES = 24  # for a pair of views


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
    def of(cls, views: Sequence[View], device: torch.device, scheme: Scheme = FACE) -> Self:
        return cls(*stacked([_head_targets(view, scheme) for view in views], device))


def _head_targets(view: View, scheme: Scheme) -> tuple:
    (photo, window, *_), head = view.picture.layers[0], view.head
    if head is None:
        return (
            np.full((len(scheme.names) + 2, 2), np.nan),
            np.full(len(scheme.names), np.nan),
            0,
            np.nan,
            np.nan,
            np.nan,
        )
    order = np.array(scheme.order(window.mirrored))
    unpaired = np.where(order < 0, np.nan, 0)  # a mirror turns such a point into one that has no name
    points, visible = head.points[order] + unpaired[:, None], head.visible[order] + unpaired
    outside = ((points < -1) | (points > photo.size)).any(1) | (np.abs(window.to_view(points)) > 1.03).any(1)
    placed = window.to_view(np.vstack([points, centres(head.box), head.eye]))
    log_side = np.log(sides(head.box) / window.side)
    return placed, np.where(outside, 0, visible), 1, KINDS.index(head.kind), window.roll_in_view(head.roll), log_side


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
        orders = [FACE.order(window.mirrored) for window in windows]
        seen = [(head.visible[o] == 1) & np.isfinite(head.points[o, 0]) for head, o in zip(heads, orders, strict=True)]
        shared = np.flatnonzero(seen[0] & seen[1])
        shares = rng.dirichlet(np.full(len(shared), 0.3), MATCHES)
        places = [shares @ head.points[order][shared] for head, order in zip(heads, orders, strict=True)]
        trust = 0.3 * (len(shared) > 1)
    start, end = (window.to_view(points) for window, points in zip(windows, places, strict=True))
    inside = (np.abs([start, end]) < 1).all((0, 2))
    return np.nan_to_num(start), np.nan_to_num(end), np.where(inside, trust, 0)


class SceneTargets(Centres):
    @classmethod
    def of(cls, pictures: Sequence[Picture], device: torch.device, cell: float = CELL) -> Self:
        return cls(*stacked([tuple(_scene_targets(picture, cell)) for picture in pictures], device))


def _scene_targets(picture: Picture, cell: float) -> np.ndarray:
    maps = blank_centres(round(picture.size / cell))
    x, y = np.meshgrid(np.arange(maps.shape[2]) + 0.5, np.arange(maps.shape[1]) + 0.5)
    for layer in picture.layers:
        own = layer.covers(x * cell, y * cell)
        maps[0, own], maps[-1, own] = 0, layer.photo.complete
        for head in layer.photo.heads:
            centre, side = layer.place(centres(head.box)), sides(head.box) * layer.size / layer.window.side
            add_centre(maps, centre / cell, side / cell, layer.window.roll_in_view(head.roll), own)
    return maps
