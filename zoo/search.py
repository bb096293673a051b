"""Where the heads are, for every model that is given no boxes.

The finder is small, and objects can fool it. Where it is unsure, the default embedding must see a face too.
"""

from typing import cast

import numpy as np
import torch
from PIL import Image

from zoo.geometry import crop
from zoo.models.finder import SAMPLES, Finder
from zoo.registry import DEFAULT_MODEL, shipped

# Chosen for the shipped weights, on held-back training photos, scenery and photos of objects.
POSSIBLE, SURE = 0.3, 0.88  # finder scores
FINDER_SAY, CONFIRMED = 0.3, 0.72


def find_heads(image: Image.Image, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (N, 4), largest first, and the finder's scores (N,)."""
    boxes, scores = cast(Finder, shipped("finder", device)).search(image, POSSIBLE)
    keep = scores >= SURE
    if not keep.all():
        judge = shipped(DEFAULT_MODEL, device)
        (likeness,) = judge.run("likeness", [crop(image, box, judge.config.crop_size, SAMPLES) for box in boxes[~keep]])
        keep[~keep] = FINDER_SAY * scores[~keep] + likeness >= CONFIRMED
    return boxes[keep], scores[keep]
