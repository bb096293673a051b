"""A base model's reader inside a wider view, which holds points that lie outside a head's box."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.geometry.windows import cell_grid, resampled


class Widened(NamedTuple):
    """The base always reads the middle of the view, at the scale that it knows."""

    base_features: Callable[[np.ndarray], np.ndarray]
    base_decode: Callable[[np.ndarray], Sequence[np.ndarray]]
    base_size: int  # of its views
    size: int  # of the whole view

    def features(self, view: np.ndarray) -> np.ndarray:
        """(size, size, 3) → (h, w, F); or in a wider view (h, w, 2F), of its middle and then of all of it."""
        if not (margin := (self.size - self.base_size) // 2):
            return self.base_features(view)
        whole = np.asarray(Image.fromarray(view).resize((self.base_size,) * 2, Image.Resampling.BILINEAR))
        middle = np.ascontiguousarray(view[margin:-margin, margin:-margin])
        return np.concatenate([self.base_features(middle), self.base_features(whole)], 2)

    def decode(self, features: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The whole view's features, and the base's results in its coordinates, with an embedding that is 0 around."""
        if (share := self.base_size / self.size) == 1:
            return features, list(self.base_decode(features))
        middle, whole = map(np.ascontiguousarray, np.split(features, 2, 2))
        points, *between, side, embedding = (results := self.base_decode(middle))[:8]
        places = cell_grid(len(embedding)) / share
        embedding = (resampled(embedding, places) * (np.abs(places) < 1).all(1)[:, None]).reshape(embedding.shape)
        return whole, [share * points, *between, share * side, embedding.astype("f4"), *results[8:]]


def widened_size(size: int, zoom: float) -> int:
    """With a whole number of pixels on each side."""
    return size + 2 * round(size * (zoom - 1) / 2)


def marks_of(results: Sequence[np.ndarray]) -> np.ndarray:
    """The base's points and its box's centre, each as x, y and the chance that it is seen: (B + 1, 3).

    For the centre, that is the chance that there is a head.
    """
    points, _, visible, belief, *_ = results
    return np.c_[points, np.append(visible, belief)].astype("f4")
