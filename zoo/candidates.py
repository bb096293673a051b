"""Among boxes that may hold heads: which to look at, and which show the same one."""

from collections.abc import Callable

import numpy as np

from zoo.geometry import areas, intersections, overlaps, sides

Look = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # boxes (N, 4) → better ones, and their scores (N,)

HOPEFUL, OBVIOUS = 0.2, 0.85  # scores
NESTED = 0.58  # of the smaller box; two that share more show one head
SAME = 0.6  # intersection over union, from which another look would see nothing new
ROUNDS = 4


def examine(waiting: np.ndarray, look: Look) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and scores from candidates (N, 4), best first. In rounds: the parts of an obvious head need no look."""
    seen, boxes, scores = np.empty((0, 4)), np.empty((0, 4)), np.empty(0)
    for _ in range(ROUNDS):
        if len(waiting) == 0:
            break
        now = _apart(waiting)
        found, marks = look(waiting[now])
        seen, boxes, scores = map(np.concatenate, ([seen, waiting[now]], [boxes, found], [scores, marks]))
        # A look that was far off centre gives a poor score, but points to a better place.
        waiting = np.concatenate([found[(marks > HOPEFUL) & (marks <= OBVIOUS)], waiting[~now]])
        if len(waiting):
            within = intersections(waiting, boxes[scores > OBVIOUS]) > NESTED * areas(waiting)[:, None]
            waiting = waiting[~within.any(1) & (overlaps(waiting, seen).max(1) < SAME)]
    return boxes, scores


def clashes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → whether each pair shows one head (N, M)."""
    return intersections(a, b) > NESTED * np.minimum.outer(areas(a), areas(b))


def distinct(boxes: np.ndarray, scores: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each head, largest first, that of its `boxes` (N, 4) with the most merit, and its score."""
    if len(boxes) < 2:
        return boxes, scores
    best = np.argsort(-merits, kind="stable")
    best = best[_apart(boxes[best])]
    order = best[np.argsort(-sides(boxes[best]), kind="stable")]
    return boxes[order], scores[order]


def _apart(boxes: np.ndarray) -> np.ndarray:
    """Which of `boxes` (N, 4), best first, clash with no better one that is kept."""
    keep = np.ones(len(boxes), bool)
    for index, clash in enumerate(clashes(boxes, boxes) if len(boxes) > 1 else ()):
        keep[index] = not (clash & keep)[:index].any()
    return keep
