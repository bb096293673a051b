"""The finder of every model that has none of its own.

The small finder can be fooled by objects. Where it is unsure, an embedding must see a face too.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.detection.candidates import clashes, distinct
from zoo.detection.pyramid import SAMPLES
from zoo.detection.search import Search
from zoo.geometry.crops import crop
from zoo.runtime.engines import Engine

# Chosen for the shipped weights, on held-back training photos, scenery and photos of objects.
POSSIBLE, SURE = 0.3, 0.85  # finder scores
FINDER_SAY, CONFIRMED = 0.3, 0.72


class ConfirmedSearch(NamedTuple):
    search: Search
    judge: Engine  # of a network with `likeness`
    crop_size: int  # the judge's

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (N, 4), largest first, and the finder's scores (N,)."""
        boxes, scores = self.search.above(image, POSSIBLE)
        sure = scores >= SURE
        if sure.all():
            return distinct(boxes, scores, scores)
        merits = np.where(sure, 2 + scores, 0)  # above any that a doubtful box can earn
        doubtful = ~clashes(boxes, boxes[sure]).any(1)
        if doubtful.any():
            crops = [crop(image, box, self.crop_size, SAMPLES) for box in boxes[doubtful]]
            merits[doubtful] = FINDER_SAY * scores[doubtful] + self.judge.run("likeness", crops)[0]
        confirmed = merits >= CONFIRMED
        return distinct(boxes[confirmed], scores[confirmed], merits[confirmed])
