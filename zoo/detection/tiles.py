"""The pictures in which a transformer looks for heads: the whole photo, and in a large one, finer tiles of it."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from zoo.detection.pyramid import smallest_head

SMALLEST = 1.2  # a head, in patches
FEWEST, MOST = 256, 640  # patches in one picture: a thumbnail is enlarged, and attention grows with their square
LONGEST, TILE, OVERLAP = 48, 24, 2  # patches along a picture and a tile, and beyond a tile's own part
LARGEST = 7  # the side of a head that tiles report, in patches; the whole photo shows the rest better


class Tile(NamedTuple):
    corner: np.ndarray  # (2,), in the photo
    patches: np.ndarray  # (2,), across and down
    pitch: float  # a patch's width in the photo's pixels
    largest: float = math.inf  # the side of a head that it reports, in the photo's pixels

    @property
    def box(self) -> np.ndarray:
        return np.concatenate([self.corner, self.corner + self.patches * self.pitch])


def tiles(size: tuple[int, int]) -> list[Tile]:
    """For a photo of `size`: the whole of it first."""
    extent, area = np.array(size), math.prod(size)
    pitch = smallest_head(*size) / SMALLEST
    if area <= MOST * pitch**2 and max(size) <= LONGEST * pitch:
        return [_whole(extent, min(pitch, math.sqrt(area / FEWEST)))]
    pitch *= 0.92  # small heads lose more here, where they may be all that there is to find
    spans = extent / pitch
    counts = np.maximum(1, np.ceil((spans - 2 * OVERLAP) / (TILE - 2 * OVERLAP))).astype(int)
    patches = np.ceil((spans + 2 * OVERLAP * (counts - 1)) / counts).astype(int)
    starts = (np.linspace(0, room, count) for room, count in zip(extent - patches * pitch, counts, strict=True))
    fine = [Tile(np.array(corner) - 0.5, patches, pitch, LARGEST * pitch) for corner in product(*starts)]
    return [_whole(extent, math.sqrt(area / FEWEST)), *fine]


def _whole(extent: np.ndarray, pitch: float) -> Tile:
    pitch = max(pitch, extent.max() / LONGEST)
    patches = np.maximum(4, np.rint(extent / pitch)).astype(int)
    pitch = (extent / patches).max()
    return Tile((extent - patches * pitch) / 2 - 0.5, patches, pitch)
