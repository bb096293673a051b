"""Cutting a box out of a photo."""

import math

import numpy as np
from PIL import Image

PADDING = (124, 116, 104)  # ImageNet's mean colour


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
