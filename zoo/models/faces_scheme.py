"""The points that a model names, and how it frames a head."""

from typing import NamedTuple

import numpy as np

NAMES = (
    "right_eye",
    "left_eye",
    "nose",
    "mouth",
    "chin",
    "right_mouth_corner",
    "left_mouth_corner",
    "right_ear",
    "left_ear",
    "right_ear_tip",
    "left_ear_tip",
)
MIRRORED = (1, 0, 2, 3, 4, 6, 5, 8, 7, 10, 9)
CONTEXT = 1.2


class Scheme(NamedTuple):
    names: tuple[str, ...]
    mirror: tuple[int, ...]  # which point takes each one's place in a mirror, or -1 if none does
    context: float  # box widths across a head's view

    @property
    def symmetric(self) -> bool:
        """Whether a mirrored view shows every point."""
        return -1 not in self.mirror

    @property
    def is_face(self) -> bool:
        """Whether it begins with the eyes and the nose, which every head has."""
        return self.names[:3] == NAMES[:3]

    @property
    def telling(self) -> slice:
        """The points that tell whether a head was read well: of a face, the eyes and the nose."""
        return slice(3 if self.is_face else None)

    def sureness(self, scores: np.ndarray) -> float:
        """From the points' `scores` (K,): on a face, the better eye and the nose, which every head shows."""
        return float((scores[:2].max() + scores[2]) / 2 if self.is_face else scores.mean())

    def order(self, mirrored: bool) -> list[int]:
        """Which point has each name in a view."""
        return list(self.mirror if mirrored else range(len(self.names)))


FACE = Scheme(NAMES, MIRRORED, CONTEXT)
