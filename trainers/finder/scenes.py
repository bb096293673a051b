"""Training scenes: photos of one large head become mosaics of heads at many sizes, tilts and places."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.geometry.boxes import centres, sides
from zoo.geometry.crops import PADDING
from zoo.store.configs import FinderConfig

TILES, NEIGHBOURS = 4, 3  # in a scene; and the most other heads that are known around each tile's own
STORED_HEAD = 256  # pixels; photos of larger heads are reduced
UNSURE = 0.4  # a share in view with which a head is neither right nor wrong


class Portrait(NamedTuple):
    image: Image.Image
    centre: np.ndarray  # (2,), from the image's corner
    side: float
    others: np.ndarray = np.empty((0, 3))  # the nearest heads: from `centre` to theirs, and their sides, all in `side`s

    @classmethod
    def of(cls, image: Image.Image, box: np.ndarray, others: Sequence[np.ndarray] = ()) -> "Portrait":
        """The head in `box` and its surroundings, no larger than training needs. `others` are its neighbours."""
        centre, side = centres(box) + 0.5, float(sides(box))
        low = np.clip(centre - 3 * side, 0, np.array(image.size) - 1).astype(int)
        high = np.clip(centre + 3 * side, low + 1, image.size).astype(int)
        factor = math.ceil(side / STORED_HEAD)
        near = sorted(([*centres(one) - centres(box), sides(one)] for one in others), key=lambda one: math.hypot(*one))
        reduced = image.reduce(factor, (*low.tolist(), *high.tolist()))
        return cls(reduced, (centre - low) / factor, side / factor, np.reshape(near[:NEIGHBOURS], (-1, 3)) / side)

    def trimmed(self, rng: np.random.Generator) -> "Portrait":
        """Cropped so tightly that ears or chin are lost."""
        reach = self.side * rng.uniform(0.27, 0.6, (2, 2))
        low = np.clip(self.centre - reach[0], 0, np.array(self.image.size) - 1).astype(int)
        high = np.clip(self.centre + reach[1], low + 1, self.image.size).astype(int)
        return Portrait(self.image.crop((*low.tolist(), *high.tolist())), self.centre - low, self.side)


class Scenes(NamedTuple):
    portraits: list[Portrait]
    odds: np.ndarray  # the portraits' chances to be drawn, cumulative
    backgrounds: list[Image.Image]  # pictures without a head
    size: int
    aliased: float = 0  # the share of tiles whose photos shrink by dropping pixels
    any_roll: float = 0  # and of those that may be turned all the way round

    def compose(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A scene (size, size, 3), and its heads (T, 4): centre x, y, side, and the share of the head in view."""
        scene, heads = Image.new("RGB", (self.size, self.size)), np.zeros((TILES, 1 + NEIGHBOURS, 4))
        down, *across = ([0, int(self.size * rng.uniform(0.33, 0.67)), self.size] for _ in range(3))
        rows = zip(pairwise(down), across, strict=True)
        frames = [(x, y, right - x, bottom - y) for (y, bottom), cuts in rows for x, right in pairwise(cuts)]
        for its, (x, y, *size) in zip(heads, frames, strict=True):
            rough = self.aliased > 0 and rng.random() < self.aliased
            tile, draw = self._background(np.array(size), rough, rng), rng.random()
            if draw > 0.24:
                portrait = self._portrait(rng)
                shown = _paste(portrait.trimmed(rng) if draw > 0.9 else portrait, tile, rough, self.any_roll, rng)
                its[: len(shown)] = shown + np.array([x, y, 0, 0])
            elif draw < 0.04:  # a pasted photo need not hold a head
                image = self.backgrounds[rng.integers(len(self.backgrounds))]
                _paste(Portrait(image, np.array(image.size) / 2, 0.6 * image.width), tile, rough, self.any_roll, rng)
            scene.paste(tile, (x, y))
        return np.asarray(scene), heads.reshape(-1, 4)

    def _portrait(self, rng: np.random.Generator) -> Portrait:
        return self.portraits[self.odds.searchsorted(rng.uniform(0, self.odds[-1]))]

    def _background(self, size: np.ndarray, rough: bool, rng: np.random.Generator) -> Image.Image:
        draw = rng.random()
        if draw < 0.08:
            return Image.new("RGB", size.tolist(), PADDING if rng.random() < 0.7 else tuple(rng.integers(0, 256, 3)))
        if draw < 0.35:  # ears, paws and collars, so close up that their head is too large
            image, _, side, _ = self._portrait(rng)
            span = size * side / _log_uniform(1.5 * FinderConfig.LARGEST, 2.7 * FinderConfig.LARGEST, rng)
        else:
            image = self.backgrounds[rng.integers(len(self.backgrounds))]
            span = size * min(image.size) / size.max() * _log_uniform(0.3, 1.2, rng)
        span = np.minimum(span, image.size)
        corner = rng.uniform(0, image.size - span)
        tile = image.resize(size.tolist(), _filter(rough), (*corner, *np.minimum(corner + span, image.size)))
        return tile.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else tile


def _paste(portrait: Portrait, tile: Image.Image, rough: bool, any_roll: float, rng: np.random.Generator) -> np.ndarray:
    """Lay `portrait` over `tile`, and return its heads (M, 4) there."""
    (image, centre, side, others), size = portrait, np.array(tile.size)
    if rng.random() < 0.12:  # some other part of the photo
        shown = _log_uniform(45, 180, rng)
        anchor, place = rng.uniform(0.15, 0.85, 2) * image.size, size / 2
    else:
        shown = _log_uniform(FinderConfig.SMALLEST, min(FinderConfig.LARGEST, 1.25 * size.min()), rng)
        room = np.maximum(size / 2 - 0.35 * shown, 0.08 * shown)
        anchor, place = centre, size / 2 + rng.uniform(-room, room)
    angle = rng.normal(0, 1.1 if rng.random() < 0.12 else 0.2)
    angle = rng.uniform(-math.pi, math.pi) if any_roll and rng.random() < any_roll else angle
    stretch = math.exp(rng.normal(0, 0.09))
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    to_photo = np.diag([stretch * rng.choice([-1, 1]), 1 / stretch]) @ turn * side / shown
    offset = anchor - to_photo @ place
    factor = max(1, int(side / shown / (2 if rough else 1) + 0.4))  # `transform` does not antialias
    coefficients = (np.c_[to_photo, offset] / factor).flatten().tolist()
    reduced = image.reduce(factor)
    cover = Image.new("1", reduced.size, 1).transform(tile.size, Image.Transform.AFFINE, coefficients)
    tile.paste(reduced.transform(tile.size, Image.Transform.AFFINE, coefficients, _filter(rough)), cover)
    heads = np.vstack([[0, 0, 1], others])
    places, widths = centre + side * heads[:, :2], shown * heads[:, 2:]
    middles = np.linalg.solve(to_photo, (places - offset).T).T
    spans = np.clip(np.minimum(middles + widths / 2, size) - np.maximum(middles - widths / 2, 0), 0, None)
    # A neighbour may be too small to count, or lie beyond what was kept of the photo.
    clear = (widths[:, 0] >= FinderConfig.SMALLEST) & ((places > 0) & (places < image.size)).all(1)
    return np.c_[middles - 0.5, widths, np.minimum((spans / widths).prod(1), np.where(clear, 1, UNSURE))]


def _filter(rough: bool) -> Image.Resampling:
    return Image.Resampling.NEAREST if rough else Image.Resampling.BILINEAR


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
