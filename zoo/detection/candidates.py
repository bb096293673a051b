"""Among boxes that may hold heads: which to look at, and which show the same one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zoo.geometry.boxes import areas, intersections, iou, sides

Look = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # boxes (N, 4) → better ones, and their scores (N,)

HOPEFUL, OBVIOUS = 0.2, 0.85  # scores
NESTED = 0.58  # of the smaller box; two that share more show one head
SAME = 0.6  # intersection over union, from which another look would see nothing new
ROUNDS = 4


class Examined(NamedTuple):
    """N looks: where each was aimed (N, 4), the box that it gave (N, 4), and its score (N,)."""

    seen: np.ndarray = np.empty((0, 4))
    boxes: np.ndarray = np.empty((0, 4))
    scores: np.ndarray = np.empty(0)

    def and_then(self, waiting: np.ndarray, look: Look) -> "Examined":
        """With more candidates (M, 4), best first. In rounds, since the parts of an obvious head need no look."""
        done = self
        for _ in range(ROUNDS):
            if len(waiting := done._news(waiting)) == 0:
                break
            now = non_max_suppression(waiting)
            found, scores = look(waiting[now])
            done = Examined(*map(np.concatenate, zip(done, (waiting[now], found, scores), strict=True)))
            # A look that was far off centre gives a poor score, but points to a better place.
            waiting = np.concatenate([found[(scores > HOPEFUL) & (scores <= OBVIOUS)], waiting[~now]])
        return done

    def _news(self, boxes: np.ndarray) -> np.ndarray:
        """Those of `boxes` that a look could tell something about."""
        if len(boxes) == 0 or len(self.seen) == 0:
            return boxes
        within = intersections(boxes, self.boxes[self.scores > OBVIOUS]) > NESTED * areas(boxes)[:, None]
        boxes = boxes[~within.any(1)]
        return boxes[iou(boxes, self.seen).max(1) < SAME] if len(boxes) else boxes


def clashes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → whether each pair shows one head (N, M)."""
    return intersections(a, b) > NESTED * np.minimum.outer(areas(a), areas(b))


def distinct(boxes: np.ndarray, scores: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each head, largest first, that of its `boxes` (N, 4) with the most merit, and its score."""
    if len(boxes) < 2:
        return boxes, scores
    best = np.argsort(-merits, kind="stable")
    best = best[non_max_suppression(boxes[best])]
    order = best[np.argsort(-sides(boxes[best]), kind="stable")]
    return boxes[order], scores[order]


def non_max_suppression(boxes: np.ndarray) -> np.ndarray:
    """Which of `boxes` (N, 4), best first, clash with no better one that is kept."""
    return survivors(clashes(boxes, boxes)) if len(boxes) > 1 else np.ones(len(boxes), bool)


def survivors(clashing: np.ndarray) -> np.ndarray:
    """The same for any N things, best first, from which of them are `clashing` (N, N)."""
    keep = np.ones(len(clashing), bool)
    for index, clash in enumerate(clashing):
        keep[index] = not (clash & keep)[:index].any()
    return keep
