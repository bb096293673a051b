"""Lines and circles with smooth edges, which Pillow alone does not draw."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageDraw

Colour = str | tuple[int, int, int]

DARK = "#1a1a1a"
ZOOMS = {200: 4, 330: 3, 1500: 2}  # by its longer side, how much a region is enlarged to be drawn on
FAR = 1e5  # pixels; Pillow's integers overflow on a point that is absurdly far away


class Pen:
    """Takes the picture's coordinates, with (0, 0) at the centre of its top-left pixel."""

    def __init__(self, patch: Image.Image, corner: np.ndarray, zoom: int) -> None:
        self.draw, self.corner, self.zoom = ImageDraw.Draw(patch), corner, zoom

    def lines(self, ends: np.ndarray, colour: Colour, width: float, edge: Colour = DARK) -> None:
        """`ends` (L, 2, 2). The edge keeps a line in sight on fur of its own colour."""
        placed = self._placed(ends).reshape(-1, 4).tolist()
        for fill, pixels in ((edge, width + max(0.8, width / 2)), (colour, width)):
            for line in placed:
                self.draw.line(line, fill, self._pixels(pixels))

    def disc(self, centre: np.ndarray, radius: float, colour: Colour, edge: Colour = DARK) -> None:
        self.draw.circle(self._placed(centre).tolist(), radius * self.zoom, colour, edge, self._pixels(radius / 5))

    def ring(self, centre: np.ndarray, radius: float, colour: Colour) -> None:
        """Never so small that its hole closes."""
        radius = max(radius, 2.5)
        place, edge = self._placed(centre).tolist(), self._pixels(radius / 8)
        self.draw.circle(place, radius * self.zoom + edge, None, DARK, edge + 1)
        self.draw.circle(place, radius * self.zoom, None, colour, self._pixels(radius / 3))

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return (np.clip(points - self.corner, -FAR, FAR) + 0.5) * self.zoom

    def _pixels(self, width: float) -> int:
        return max(1, round(width * self.zoom))


@contextmanager
def pen_on(picture: Image.Image, around: np.ndarray, margin: float) -> Iterator[Pen]:
    """For drawing on `picture` itself, within `margin` of the span of the places `around` (P, 2)."""
    low = np.clip(np.floor(around.min(0) - margin), 0, picture.size).astype(int)
    high = np.clip(np.ceil(around.max(0) + margin + 1), low, picture.size).astype(int)
    patch = picture.crop((*low.tolist(), *high.tolist()))
    zoom = next((zoom for side, zoom in ZOOMS.items() if min(patch.size) > 0 and max(patch.size) <= side), 1)
    patch = patch.resize((patch.width * zoom, patch.height * zoom), Image.Resampling.NEAREST)
    yield Pen(patch, low, zoom)
    picture.paste(patch.reduce(zoom), tuple(low.tolist()))
