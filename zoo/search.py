"""Where the heads are, for every model that is given no boxes.

The finder is small, and objects can fool it. Where it is unsure, the default embedding must see a face too.
"""

from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
import torch
from PIL import Image

from zoo.geometry import crop
from zoo.models.base import Model
from zoo.models.finder import Finder
from zoo.registry import DEFAULT_MODEL, SHIPPED, from_pretrained, shipped

# Chosen for the shipped weights, on held-back training photos, scenery and photos of objects.
POSSIBLE, SURE = 0.3, 0.88  # finder scores
FINDER_SAY, CONFIRMED = 0.3, 0.72
QUICK = {"finder": ("maps",), DEFAULT_MODEL: ("likeness",)}  # in 8 bits on a CPU, from trainers.quantise


def find_heads(image: Image.Image, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (N, 4), largest first, and the finder's scores (N,)."""
    boxes, scores = cast(Finder, _network("finder", device)).search(image, POSSIBLE)
    keep = scores >= SURE
    if not keep.all():
        judge = _network(DEFAULT_MODEL, device)
        (likeness,) = judge.run("likeness", [crop(image, box, judge.config.crop_size) for box in boxes[~keep]])
        keep[~keep] = FINDER_SAY * scores[~keep] + likeness >= CONFIRMED
    return boxes[keep], scores[keep]


def quick_path(name: str, method: str) -> Path:
    return SHIPPED / name / f"{method}.int8.onnx"


@cache
def _network(name: str, device: torch.device) -> Model:
    if device.type != "cpu":
        return shipped(name, device)
    model = from_pretrained(SHIPPED / name, device=device)
    model.use_graphs({method: quick_path(name, method).read_bytes() for method in QUICK[name]})
    return model
