"""Where the heads are, for every model that is given no boxes.

The finder is small, and objects can fool it. Where it is unsure, the default embedding must see a face too.
"""

from typing import cast

import numpy as np
import torch
from PIL import Image

from zoo.detection.candidates import clashes, distinct
from zoo.detection.pyramid import SAMPLES
from zoo.geometry.crops import crop
from zoo.models.finder import Finder
from zoo.registry import DEFAULT_MODEL, shipped

# Chosen for the shipped weights, on held-back training photos, scenery and photos of objects.
POSSIBLE, SURE = 0.3, 0.85  # finder scores
FINDER_SAY, CONFIRMED = 0.3, 0.72


def find_heads(image: Image.Image, device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (N, 4), largest first, and the finder's scores (N,)."""
    boxes, scores = cast(Finder, shipped("finder", device)).search(image, POSSIBLE)
    sure = scores >= SURE
    if sure.all():
        return distinct(boxes, scores, scores)
    merits = np.where(sure, 2 + scores, 0)  # above any that a doubtful box can earn
    doubtful = ~clashes(boxes, boxes[sure]).any(1)
    if doubtful.any():
        judge = shipped(DEFAULT_MODEL, device)
        crops = [crop(image, box, judge.config.crop_size, SAMPLES) for box in boxes[doubtful]]
        merits[doubtful] = FINDER_SAY * scores[doubtful] + judge.run("likeness", crops)[0]
    confirmed = merits >= CONFIRMED
    return distinct(boxes[confirmed], scores[confirmed], merits[confirmed])
