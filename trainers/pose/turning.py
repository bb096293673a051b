"""New views of frontal heads: each is lifted by its group's shape, turned, and rendered."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from trainers.faces.labels import Photo
from trainers.faces.plans import VIEW
from trainers.pose.groups import Estimate
from trainers.rendering import depth_between, render
from zoo.fitting.augment import CONTEXT as STORED
from zoo.geometry.rotations import to_matrices, turns
from zoo.geometry.windows import Window
from zoo.models.faces_scheme import CONTEXT

FRONTAL = 30  # degrees aside
SIDE = 240  # pixels across the crop that is turned
PIVOT = (0, 0, 0.15)  # behind the middle of the landmarks


class Turned(NamedTuple):
    """A planned picture, which the cache of features takes like any other."""

    photo: Photo
    box: np.ndarray
    placed: Tensor  # (K, 3), in the box's coordinates
    turn: np.ndarray  # (3, 3)
    window: Window  # on the turned crop

    @property
    def digest(self) -> str:
        plan = (np.round(values, 2).tolist() for values in (self.box, self.placed.numpy(), self.turn, self.window))
        return hashlib.sha256(repr((self.photo.digest, *plan)).encode()).hexdigest()

    def render(self) -> np.ndarray:
        """uint8 (VIEW, VIEW, 3)"""
        crop, placed = torch.tensor(self.photo.cut(Window.around(self.box, STORED), SIDE)), self.placed[None]
        pivot = placed.mean(1, keepdim=True) + torch.tensor(PIVOT)
        (pixels,) = render(crop[None], depth_between(placed), torch.tensor(self.turn).float()[None], pivot)
        return self.window.cut(Image.fromarray(pixels.numpy()), VIEW)


def turned_views(
    estimates: Sequence[Estimate], odds: np.ndarray, count: int, widest: tuple[float, float]
) -> Iterator[tuple[Turned, np.ndarray, Estimate]]:
    """Pictures of heads that are drawn by their `odds`, each with its rotation (3, 3) and the estimate behind that."""
    rng = np.random.default_rng(0)
    odds = odds * [(abs(turns(one.rotation)) < FRONTAL) * one.sureness**2 + 1e-9 for one in estimates]
    for estimate in (estimates[index] for index in rng.choice(len(odds), count, p=odds / odds.sum()).tolist()):
        turn = to_matrices(rng.uniform(-1, 1, 3) * [*widest, 0])
        x, y = rng.normal(SIDE / 2, 0.02 * SIDE, 2)
        window = Window(x, y, SIDE * CONTEXT / STORED * rng.uniform(0.88, 1.08), rng.normal(0, 12), rng.random() < 0.5)
        picture = Turned(estimate.subject.photo, estimate.subject.head.box, estimate.placed, turn, window)
        yield picture, window.rotation_in_view(turn @ estimate.rotation), estimate
