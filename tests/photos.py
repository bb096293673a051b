"""The two example photos, on which no model trained. Their points are model-labelled, from enlargements."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "space" / "examples"


class Photo(NamedTuple):
    path: Path
    box: np.ndarray
    anchors: dict

    @property
    def image(self):
        return Image.open(self.path).convert("RGB")

    @property
    def points(self):
        return np.array(list(self.anchors.values()), float)

    @property
    def side(self):
        return self.box[2] - self.box[0]

    def moved(self, degrees, scale):
        """The photo turned clockwise about its head and scaled, with its box and points."""
        centre, angle = (self.box[:2] + self.box[2:]) / 2, np.radians(degrees)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        image = self.image.rotate(-degrees, Image.BICUBIC, center=tuple(centre + 0.5), fillcolor="grey")
        image = image.resize([round(side * scale) for side in image.size])
        return image, (self.box + 0.5) * scale - 0.5, ((self.points - centre) @ turn + centre + 0.5) * scale - 0.5


PERSON = Photo(
    EXAMPLES / "astronaut.jpg",
    np.array([149.0, 38, 301, 190]),
    {"right_eye": (203.5, 101), "left_eye": (246.5, 103.5), "nose": (224, 126), "mouth": (223, 143)},
)
CAT = Photo(
    EXAMPLES / "cat.jpg",
    np.array([10.0, -115, 460, 335]),
    {"right_eye": (171, 115), "left_eye": (317, 136), "nose": (263, 242), "mouth": (255, 279)},
)
both = {"argnames": "photo", "argvalues": [PERSON, CAT], "ids": ["person", "cat"]}


def gaps(found, truth):
    return np.linalg.norm(np.asarray(found) - truth, axis=-1)
