"""What the reader makes of one view of a head, and what several views make of it together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from zoo.geometry.boxes import boxes_at, sides
from zoo.geometry.windows import Window, wrapped
from zoo.models.faces_scheme import MIRRORED

AGREEMENT = 0.1  # in box widths: views that put a point so near each other vote together


class Sighting(NamedTuple):
    """One head, in the photo's pixels."""

    window: Window  # the view that it was read from
    box: np.ndarray  # (4,)
    roll: float
    belief: float  # the reader's, that this is a head
    points: np.ndarray  # (K, 2)
    scores: np.ndarray  # (K,)
    visible: np.ndarray  # (K,), the part of each score that says whether the point can be seen
    kinds: np.ndarray  # the probability of each
    embedding: np.ndarray  # (H, W, C), over the window
    score: float = 1.0  # of the finder and the reader together

    @classmethod
    def of(cls, results: Sequence[np.ndarray], window: Window) -> Self:
        """From what the reader made of `window`."""
        points, scores, visible, belief, kinds, rolls, side, embedding = results
        points, roll = (
            window.to_photo(points.astype(float)),
            window.roll + likeliest_roll(rolls) * (-1 if window.mirrored else 1),
        )
        box = boxes_at(points[-1], np.array(side * window.side))
        order = list(MIRRORED if window.mirrored else range(len(scores)))
        return cls(
            window, box, wrapped(roll), float(belief), points[order], scores[order], visible[order], kinds, embedding
        )


def vote(sightings: Sequence[Sighting]) -> Sighting:
    """The first, with each point where most of them put it. Its score falls with every view that disagrees."""
    points, scores = np.array([one.points for one in sightings]), np.array([one.scores for one in sightings])
    gaps = np.linalg.norm(points[:, None] - points, axis=-1) / (AGREEMENT * sides(sightings[0].box))
    support = np.exp(-(gaps**2) / 2) * scores  # (views, their voters, K)
    weights = support[support.sum(1).argmax(0), :, np.arange(scores.shape[1])].T + 1e-9
    return sightings[0]._replace(
        points=(weights[..., None] * points).sum(0) / weights.sum(0)[:, None],
        scores=support.mean(1).max(0) * (scores[0] > 0),
    )


def likeliest_roll(chances: np.ndarray) -> float:
    """From the probabilities of equal steps around the circle: the mean near their mode."""
    near = chances.argmax() + np.arange(-1, 2)
    return wrapped(float(np.average(near, weights=chances[near % len(chances)])) * 360 / len(chances))
