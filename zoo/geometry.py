"""Boxes, crops, and the step between a crop's coordinates and the photo's.

Photo coordinates are pixels, with (0, 0) at the centre of the top-left pixel.
Crop coordinates run from -1 to 1 between a box's edges, as `grid_sample` has them.
"""

import math

import numpy as np
from PIL import Image

PADDING = (124, 116, 104)  # ImageNet's mean colour


def centres(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) → (..., 2)"""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) → (...,), the longer side."""
    return (boxes[..., 2:] - boxes[..., :2]).max(-1)


def boxes_at(centre: np.ndarray, side: np.ndarray) -> np.ndarray:
    """(..., 2) and (...,) → squares (..., 4)"""
    return np.concatenate([centre - side[..., None] / 2, centre + side[..., None] / 2], -1)


def squares(boxes: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The square around each of `boxes` (..., 4), grown by `scale`."""
    return boxes_at(centres(boxes), sides(boxes) * scale)


def to_crop(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Photo pixels (..., K, 2) → crop coordinates in the squares around `boxes` (..., 4)."""
    return (points - centres(boxes)[..., None, :]) / (sides(boxes)[..., None, None] / 2)


def to_photo(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The inverse of `to_crop`."""
    return points * (sides(boxes)[..., None, None] / 2) + centres(boxes)[..., None, :]


def reach(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """How far `points` (K, 2) are from the centres of `boxes` (N, 4), with 1 at the square's edge: (N, K)."""
    return np.abs(to_crop(points, boxes)).max(-1)


def areas(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) → (...,)"""
    return np.clip(boxes[..., 2:] - boxes[..., :2], 0, None).prod(-1)


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → the shared areas (N, M)."""
    return areas(np.concatenate([np.maximum(a[:, None, :2], b[:, :2]), np.minimum(a[:, None, 2:], b[:, 2:])], -1))


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → intersection over union (N, M)."""
    shared = intersections(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared)


def crop(image: Image.Image, box: np.ndarray, size: int | tuple[int, int], samples: int = 0) -> np.ndarray:
    """The antialiased content of `box` (4,) as uint8 (height, width, 3), padded where it leaves the image.

    With `samples`, a pixel is the mean of only so many each way: rougher, but as quick for a large box as a small.
    """
    width, height = (size, size) if isinstance(size, int) else size
    x0, y0, x1, y1 = (box + 0.5).tolist()
    left, right, x0, x1 = _covered(x0, x1, image.width, width)
    top, bottom, y0, y1 = _covered(y0, y1, image.height, height)
    canvas = Image.new("RGB", (width, height), PADDING)
    if right > left and bottom > top:
        dense = ((right - left) * (samples or 1), (bottom - top) * (samples or 1))
        method = Image.Resampling.NEAREST if samples else Image.Resampling.BILINEAR
        part = image.resize(dense, method, (x0, y0, x1, y1), reducing_gap=2)
        canvas.paste(part.reduce(samples) if samples > 1 else part, (left, top))
    return np.asarray(canvas)


def _covered(start: float, end: float, limit: int, count: int) -> tuple[int, int, float, float]:
    """Along one axis: the output pixels that lie wholly inside the image, and their span in it."""
    step = (end - start) / count
    first = max(0, math.ceil(-start / step - 1e-6))
    last = min(count, math.floor((limit - start) / step + 1e-6))
    return first, last, max(0.0, start + first * step), min(float(limit), start + last * step)
