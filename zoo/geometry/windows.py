"""Square views of a photo at any roll. In a view, coordinates run from -1 to 1 between its edges."""

import math
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from zoo.geometry.boxes import centres, sides
from zoo.geometry.crops import crop


class Window(NamedTuple):
    x: float
    y: float
    side: float
    roll: float = 0.0  # degrees clockwise: a head with this roll is upright in the view
    mirrored: bool = False

    @classmethod
    def around(cls, box: np.ndarray, scale: float = 1.0, roll: float = 0.0) -> Self:
        x, y = centres(box).tolist()
        return cls(x, y, float(sides(box)) * scale, float(roll))

    @property
    def axes(self) -> np.ndarray:
        """(2, 2): the view's x and y directions in the photo."""
        cos, sin = math.cos(math.radians(self.roll)), math.sin(math.radians(self.roll))
        return np.array([[-cos, -sin] if self.mirrored else [cos, sin], [-sin, cos]])

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        """The view's `points` (..., 2) in the photo's pixels."""
        return points @ self.axes * (self.side / 2) + (self.x, self.y)

    def to_view(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_photo`."""
        return (points - (self.x, self.y)) @ self.axes.T / (self.side / 2)

    def roll_in_view(self, roll: float) -> float:
        """What becomes of a head's `roll` in the photo."""
        return wrapped(self.roll - roll if self.mirrored else roll - self.roll)

    def rotation_in_photo(self, rotation: np.ndarray) -> np.ndarray:
        """A head's `rotation` (3, 3) in the view, as it is in the photo. In a mirror, its sides swap."""
        return self._frame.T @ rotation * (-1 if self.mirrored else 1, 1, 1)

    def rotation_in_view(self, rotation: np.ndarray) -> np.ndarray:
        """The inverse of `rotation_in_photo`."""
        return self._frame @ rotation * (-1 if self.mirrored else 1, 1, 1)

    @property
    def _frame(self) -> np.ndarray:
        frame = np.eye(3)
        frame[:2, :2] = self.axes
        return frame

    def cut(self, image: Image.Image, size: int, samples: int = 0) -> np.ndarray:
        """The view as uint8 (size, size, 3), with `samples` as in `crop`.

        It is scaled before it is turned, since turning does not antialias.
        """
        turn = math.radians(self.roll)
        margin = math.ceil(size * (abs(math.cos(turn)) + abs(math.sin(turn)) - 1) / 2)
        half = self.side * (1 + 2 * margin / size) / 2
        field = np.array([self.x - half, self.y - half, self.x + half, self.y + half])
        pixels = crop(image, field, size + 2 * margin, samples)
        if self.roll:
            turned = Image.fromarray(pixels).rotate(self.roll, Image.Resampling.BILINEAR)
            pixels = np.asarray(turned)[margin : margin + size, margin : margin + size]
        return np.ascontiguousarray(pixels[:, ::-1] if self.mirrored else pixels)


def wrapped(degrees: float) -> float:
    """The same angle, from -180 to 180."""
    return (degrees + 180) % 360 - 180


def cell_grid(count: int) -> np.ndarray:
    """The centres (count², 2) of the cells of a view's map, row by row."""
    return (2 * np.mgrid[:count, :count][::-1].reshape(2, -1).T + 1) / count - 1


def resampled(cells: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear values (K, C) of a view's map of `cells` (H, H, C) at `points` (K, 2). Its edges extend outwards."""
    places = np.clip(((points + 1) * len(cells) - 1) / 2, 0, len(cells) - 1.001)
    (x, y), (right, down) = places.astype(int).T, (places % 1).T[..., None]
    upper, lower = (cells[row, x] * (1 - right) + cells[row, x + 1] * right for row in (y, y + 1))
    return upper * (1 - down) + lower * down
