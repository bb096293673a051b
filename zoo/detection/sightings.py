"""What the reader makes of one view of a head, and what several views make of it together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from zoo.geometry.boxes import boxes_at, sides
from zoo.geometry.rotations import degrees_apart, mean_rotation
from zoo.geometry.windows import Window, wrapped
from zoo.models.faces_scheme import FACE, Scheme

AGREEMENT = 0.1  # in box widths: views that put a point so near each other vote together
SAME_POSE = 30  # degrees, likewise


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
    rotation: np.ndarray | None = None  # (3, 3), from a model with angles
    rotation_score: float = 0.0
    finder_score: float = 1.0

    @classmethod
    def of(cls, results: Sequence[np.ndarray], window: Window, scheme: Scheme = FACE) -> Self:
        """From what the reader made of `window`."""
        points, scores, visible, belief, kinds, rolls, side, embedding, *pose = results
        points, order = window.to_photo(points.astype(float)), scheme.order(window.mirrored)
        roll = wrapped(window.roll + likeliest_roll(rolls) * (-1 if window.mirrored else 1))
        box = boxes_at(points[-1], np.array(side * window.side))
        seen = cls(window, box, roll, float(belief), points[order], scores[order], visible[order], kinds, embedding)
        return (
            seen._replace(rotation=window.rotation_in_photo(pose[0]), rotation_score=float(pose[1])) if pose else seen
        )


def vote(sightings: Sequence[Sighting]) -> Sighting:
    """The first, with each point where most of them put it. Its score falls with every view that disagrees."""
    points, scores = np.array([one.points for one in sightings]), np.array([one.scores for one in sightings])
    gaps = np.linalg.norm(points[:, None] - points, axis=-1) / (AGREEMENT * sides(sightings[0].box))
    support = np.exp(-(gaps**2) / 2) * scores  # (views, their voters, K)
    weights = support[support.sum(1).argmax(0), :, np.arange(scores.shape[1])].T + 1e-9
    first = sightings[0] if sightings[0].rotation is None else _with_common_rotation(sightings)
    return first._replace(
        points=(weights[..., None] * points).sum(0) / weights.sum(0)[:, None],
        scores=support.mean(1).max(0) * (scores[0] > 0),
    )


def _with_common_rotation(sightings: Sequence[Sighting]) -> Sighting:
    """The first, with the mean of the rotations that most of them agree on."""
    rotations, scores = np.array([one.rotation for one in sightings]), [one.rotation_score for one in sightings]
    gaps = degrees_apart(rotations[:, None], rotations) / SAME_POSE
    support = np.exp(-(gaps**2) / 2) * scores
    weights = support[support.sum(1).argmax()] + 1e-9
    return sightings[0]._replace(rotation=mean_rotation(rotations, weights), rotation_score=float(weights.mean()))


def likeliest_roll(chances: np.ndarray) -> float:
    """From the probabilities of equal steps around the circle: the mean near their mode."""
    mode, values = int(chances.argmax()), chances.tolist()
    before, here, after = values[mode - 1], values[mode], values[(mode + 1) % len(values)]
    return wrapped((mode + (after - before) / (before + here + after)) * 360 / len(values))
