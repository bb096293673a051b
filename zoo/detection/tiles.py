"""The pictures in which a finder looks for heads: tiles for a transformer, and a pyramid for a convolutional one."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.backbones.vit_weights import PATCH
from zoo.detection.pyramid import SAMPLE_GAP, SAMPLES, smallest_head, zooms
from zoo.geometry.crops import crop
from zoo.geometry.windows import Window

SMALLEST = 1.2  # a head, in patches
FEWEST, MOST = 256, 640  # patches in one picture: a thumbnail is enlarged, and attention grows with their square
LONGEST, TILE, OVERLAP = 48, 24, 2  # patches along a picture and a tile, and beyond a tile's own part
LARGEST = 7  # the side of a head that tiles report, in patches; the whole photo shows the rest better
STRIDE, KNOWN = 16, (20, 104)  # of a convolutional finder, in its pixels: a cell, and the heads that it knows
LARGE_PHOTO, CLOSEST = 2_100_000, 1.9  # pixels, from which the first level is finer than those need; and by how much


class Tile(NamedTuple):
    corner: np.ndarray  # (2,), in the photo
    patches: np.ndarray  # (2,), across and down
    pitch: float  # a patch's width in the photo's pixels
    largest: float = math.inf  # the side of a head that it reports, in the photo's pixels

    @property
    def box(self) -> np.ndarray:
        return np.concatenate([self.corner, self.corner + self.patches * self.pitch])


class Tiling(NamedTuple):
    patch: int  # the pixels across one cell of a picture's features
    tiles: Callable[[tuple[int, int]], list[Tile]]  # for a photo's size
    rough: bool = False  # whether only a few of the photo's pixels are read for each of the picture's
    repeats: bool = False  # whether most heads are found in two pictures, at sizes that are far apart

    def cut(self, image: Image.Image, tile: Tile) -> np.ndarray:
        across, down = (self.patch * tile.patches).tolist()
        samples = min(SAMPLES, math.ceil(tile.pitch / self.patch / SAMPLE_GAP)) if self.rough else 0
        return crop(image, tile.box, (across, down), samples)

    def view(self, image: Image.Image, window: Window, size: int) -> np.ndarray:
        return window.cut(image, size, SAMPLES if self.rough and window.side > SAMPLES * size else 0)


def tiles(size: tuple[int, int]) -> list[Tile]:
    """For a photo of `size`: the whole of it, and then in a large one, finer tiles."""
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


def levels(size: tuple[int, int]) -> list[Tile]:
    """The whole of a photo of `size` at each zoom, in an even number of cells each way."""
    # The finder often misses the smallest heads that it knows. Beside decoding a large photo, a finer level is cheap.
    closer = min(CLOSEST, math.sqrt(max(1, math.prod(size) / LARGE_PHOTO)))
    extent, pitches = np.array(size), STRIDE * np.array(zooms(size, closer * KNOWN[0], KNOWN[1]))
    counts = 2 * np.ceil(extent / pitches[:, None] / 2).clip(2).astype(int)
    largest = [*pitches[:-1] * KNOWN[1] / STRIDE, math.inf]
    return list(map(Tile, (extent - counts * pitches[:, None]) / 2 - 0.5, counts, pitches, largest))


TILES, PYRAMID = Tiling(PATCH, tiles), Tiling(STRIDE, levels, rough=True, repeats=True)
