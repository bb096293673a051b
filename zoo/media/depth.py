"""From numbers of any depth to an 8-bit picture."""

import numpy as np
from PIL import Image

from zoo.errors import InputError

MAX_PIXELS = 250_000_000  # the largest phone cameras have 200 million
WHITES = tuple(2.0**depth - 1 for depth in (8, 10, 12, 14, 16, 32))  # cameras store 10 to 14 bits in 16-bit files
STRAY = 0.001  # the share of the values that may be hot pixels or glints
OVERSHOOT = 0.25  # of white: how far sharpening and resampling push floats past either end
BRIGHTEST_HIGHLIGHT = 16  # in floats whose white is 1
SAMPLES = 1000  # along a side, to find white


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}×{height} is past the limit of {MAX_PIXELS:,} pixels")


def to_picture(values: np.ndarray) -> Image.Image:
    """From grey or RGB (H, W, C), with or without alpha, which has a range of its own."""
    if values.dtype != np.uint8:
        values = np.dstack([_to_bytes(part) for part in np.split(values, [_colours(values)], axis=2) if part.size])
    if values.shape[2] == 3 and values[..., 0].flags.c_contiguous:  # a tensor's planes, which Pillow joins faster
        return Image.merge("RGB", [Image.fromarray(values[..., channel]) for channel in range(3)])
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)


def _colours(values: np.ndarray) -> int:
    return 3 if values.shape[2] >= 3 else 1


def _to_bytes(values: np.ndarray) -> np.ndarray:
    least, most = values.min(), values.max()
    if not np.isfinite([least, most]).all():
        raise InputError("pixel values must be finite")
    is_plain = values.dtype.kind == "f" and least >= 0 and most <= 1  # as tensors are; the search for white is slow
    scaled = values * np.float32(255 if is_plain else 255 / _white_of(values))
    return np.rint(scaled if is_plain else scaled.clip(0, 255), out=scaled).astype(np.uint8)


def _white_of(values: np.ndarray) -> float:
    sample = values[:: 1 + len(values) // SAMPLES, :: 1 + values.shape[1] // SAMPLES].astype(np.float64)
    lit = sample[sample != 0]  # a black background says nothing of the range
    low, high = (
        (np.quantile(lit, STRAY, method="higher"), np.quantile(lit, 1 - STRAY, method="lower")) if lit.size else (0, 0)
    )
    if low < -OVERSHOOT * high:
        raise InputError("pixel values must not be negative; give them as they were before any normalisation")
    return _white(high, is_float=values.dtype.kind in "bf")


def _white(brightest: float, is_float: bool) -> float:
    """The smallest usual range that holds the values."""
    if is_float and brightest <= BRIGHTEST_HIGHLIGHT:
        return 1.0
    return next((white for white in WHITES if brightest <= white * (1 + OVERSHOOT * is_float)), brightest)
