"""Whether a head has only shifted since it was read, and by how much: Lucas and Kanade's method, with a check."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image

CELLS = 48  # across a head's box
AROUND, ROOM = 0.05, 0.05  # in box widths: a point's surroundings, as a standard deviation; and kept from the edges
TOLERANCE = 0.01  # in box widths: no point's surroundings may change more than moving them so far would
PLAIN = 0.25  # of the head's mean texture: added to each point's, since a plain cheek shows only noise
MAX_STEPS, SETTLED = 4, 0.25  # and a step, in cells, after which the rest is linear


class Template(NamedTuple):
    """The grey pixels around a head's points, as M cells."""

    region: np.ndarray  # (4,), between pixels' edges
    shape: tuple[int, int]  # cells across and down
    cells: np.ndarray  # (M,)
    slopes: np.ndarray  # (3, M): how each changes with a shift in x and y, in cells, and with the brightness
    solver: np.ndarray  # (3, M): their weighted pseudo-inverse
    gauges: np.ndarray  # (K, M): from squared differences to each point's change, in squared tolerances

    @classmethod
    def of(cls, grey: Image.Image, points: np.ndarray, side: float) -> Self | None:
        """For the `points` (K, 2) that are seen on a head of `side`. None where there is nothing to hold on to."""
        if not len(points):
            return None
        pitch, limits = side / CELLS, np.subtract(grey.size, ROOM * side)
        corner = np.maximum(points.min(0) + 0.5 - 2 * AROUND * side, ROOM * side)
        across, down = (np.minimum(points.max(0) + 0.5 + 2 * AROUND * side, limits) - corner) // pitch
        if min(across, down) < 4:
            return None
        shape, region = (int(across), int(down)), np.concatenate([corner, corner + pitch * np.array([across, down])])
        cells = _sampled(grey, region, shape)
        slopes = np.stack([*np.gradient(cells)[::-1], np.ones_like(cells)]).reshape(3, -1)
        places = (points + 0.5 - corner) / pitch - 0.5
        x, y = (np.exp(-(((np.arange(shape[i]) - places[:, i, None]) / (AROUND * CELLS)) ** 2) / 2) for i in (0, 1))
        near = (y[:, :, None] * x[:, None]).reshape(len(points), -1).astype("f4")
        near /= near.sum(1, keepdims=True) + 1e-9
        texture = near @ (slopes[:2] ** 2).mean(0)
        if texture.mean() < 1:
            return None
        weighted = slopes * near.sum(0)
        gauges = near / ((texture + PLAIN * texture.mean()) * (TOLERANCE * CELLS) ** 2)[:, None]
        return cls(region, shape, cells.ravel(), slopes, np.linalg.pinv(weighted @ slopes.T) @ weighted, gauges)

    def shift(self, grey: Image.Image, guess: np.ndarray) -> np.ndarray | None:
        """The pixels (2,) by which it has moved in `grey`, from near `guess`. None if it has changed otherwise too."""
        pitch = (self.region[2] - self.region[0]) / self.shape[0]
        for _ in range(MAX_STEPS):
            region = (self.region.reshape(2, 2) + guess).ravel()
            if min(region[0], region[1], grey.width - region[2], grey.height - region[3]) < 0:
                return None
            differences = _sampled(grey, region, self.shape).ravel() - self.cells
            step = self.solver @ differences
            guess = guess - pitch * step[:2]
            if max(abs(step[0]), abs(step[1])) < SETTLED:
                return guess if (self.gauges @ (differences - step @ self.slopes) ** 2).max() < 1 else None
        return None


def _sampled(grey: Image.Image, region: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.asarray(grey.resize(shape, Image.Resampling.BILINEAR, tuple(region.tolist())), "f4")
