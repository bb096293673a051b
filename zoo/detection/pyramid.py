"""The scales at which a photo is searched for heads. A zoom is the width of a level's pixel, in the photo's."""

import math

import numpy as np
from PIL import Image

from zoo.geometry.crops import crop

STEP = 3  # from one level to the next
# A level costs little with so many pixels, or with this share of those that had to be decoded.
CHEAP_AREA, CHEAP_SHARE = 150_000, 0.07
FINER = 1.2  # the most that a cheap level is finer than it must be
LONGEST = 4096  # pixels along a level
MARGIN = 4  # pixels around it
SAMPLES = 3  # the most pixels read each way, for one that the search sees
SAMPLE_GAP = 3.4  # pixels between those that are read, where so many suffice


def smallest_head(width: int, height: int) -> float:
    """The smallest head searched for, in pixels: 24 in a thumbnail, 45 at 1024×768, 88 at 4000×3000."""
    return 1.5 * (width * height) ** 0.25


def zooms(size: tuple[int, int], smallest: float, largest: float) -> list[float]:
    """Finest first, for a network that knows heads from `smallest` to `largest` pixels."""
    needed, affordable = smallest_head(*size) / smallest, min(math.prod(size) / CHEAP_AREA, 1 / CHEAP_SHARE) ** 0.5
    levels = [max(min(needed, affordable), needed / FINER, max(size) / LONGEST)]
    while levels[-1] * largest < 1.5 * min(size):  # until a head may overflow the frame
        levels.append(levels[-1] * STEP)
    return levels


def level(image: Image.Image, zoom: float, multiple: int) -> np.ndarray:
    """`image` at `zoom`, inside the margin and padded to a `multiple`: (H, W, 3)."""
    width, height = (math.ceil((side / zoom + 2 * MARGIN) / multiple) * multiple for side in image.size)
    field = from_level(np.array([0, 0, width, height]) - 0.5, zoom)
    return crop(image, field, (width, height), min(SAMPLES, math.ceil(zoom / SAMPLE_GAP)))


def from_level(points: np.ndarray, zoom: float) -> np.ndarray:
    """A level's pixel coordinates → the photo's."""
    return (points + (0.5 - MARGIN)) * zoom - 0.5
