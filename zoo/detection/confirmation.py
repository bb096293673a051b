"""The finder of every model that has none of its own.

The small finder can be fooled by objects. Where it is unsure, the reader of `faces-small` must see a head too.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.detection.candidates import clashes, distinct
from zoo.detection.search import Search
from zoo.detection.spotter import Spotter
from zoo.geometry.boxes import squares
from zoo.runtime.workers import in_parallel

# Chosen for the shipped weights, on held-back training photos, scenery and photos of objects.
POSSIBLE, SURE = 0.3, 0.85  # finder scores
CONFIRMED = 0.6  # such a score, times the reader's belief


class ConfirmedSearch(NamedTuple):
    search: Search
    judge: Spotter

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (N, 4), largest first, and the finder's scores (N,)."""
        boxes, scores = self.search.above(image, POSSIBLE)
        sure = scores >= SURE
        if sure.all():
            return distinct(boxes, scores, scores)
        merits = np.where(sure, 2 + scores, 0)  # above any that a doubtful box can earn
        doubtful = ~clashes(boxes, boxes[sure]).any(1)
        if doubtful.any():
            views = [self.judge.view(box, 0) for box in squares(boxes[doubtful], 1 / self.search.config.box_scale)]
            beliefs = [seen.belief for seen in in_parallel(partial(self.judge.look, image), views)]
            merits[doubtful] = scores[doubtful] * beliefs
        confirmed = merits >= CONFIRMED
        return distinct(boxes[confirmed], scores[confirmed], merits[confirmed])
