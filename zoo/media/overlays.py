"""Maps over a face: its parts, and how like a point each place is."""

import numpy as np
from PIL import Image

from zoo.media.drawing import colour


def part_colours(parts: np.ndarray) -> np.ndarray:
    """Part numbers (H, W) → RGBA (H, W, 4), clear where the number is -1."""
    table = [(*colour(index), 150) for index in range(parts.max() + 1)]
    return np.array([*table, (0, 0, 0, 0)], np.uint8)[parts]


def heat_colours(cosines: np.ndarray) -> np.ndarray:
    """Cosines (H, W) → RGBA (H, W, 4): dark where unlike, through red, to yellow at the best match."""
    heat = np.exp(5 * (cosines - cosines.max()))
    stops = np.array([[10, 0, 50, 170], [220, 30, 40, 190], [255, 240, 80, 220]])
    return np.stack([np.interp(heat, [0, 0.5, 1], channel) for channel in stops.T], -1).astype(np.uint8)


def overlay(face: Image.Image, colours: np.ndarray) -> Image.Image:
    """`face` under an RGBA map (H, W, 4), stretched to fit."""
    layer = Image.fromarray(colours).resize(face.size, Image.Resampling.BICUBIC)
    return Image.alpha_composite(face.convert("RGBA"), layer).convert("RGB")
