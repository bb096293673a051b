"""The groups' shapes at the zero pose, to be looked at."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from trainers.faces.labels import EYES, NOSE
from trainers.faces.plans import VIEW
from trainers.pose.groups import Group
from zoo.geometry.rotations import to_matrices
from zoo.media.drawing import AXES, contact_sheet

FINER = 3  # how many times larger each view is drawn
VIEWS = ((90, 0, 0), (0, 0, 0), (0, -90, 0))  # from the side, the front and above


def shape_sheet(groups: Sequence[Group], views: Sequence[tuple[int, int, int]] = VIEWS) -> Image.Image:
    """A column for each group. The line runs from between the eyes to the nose, and the blue one along the gaze."""
    return contact_sheet([_drawn(group, angles) for angles in views for group in groups], len(groups))


def _drawn(group: Group, angles: tuple[int, int, int]) -> Image.Image:
    size, rotation = VIEW * FINER, to_matrices(np.array(angles))
    steady = group.solid.noise <= group.solid.noise.quantile(0.85)
    shape = (group.shape - group.shape[steady].mean(0)).numpy()
    places = size * (0.5 + 0.38 * (shape @ rotation.T)[:, :2] / np.abs(shape[steady]).max())
    picture = Image.new("RGB", (size, size), "white")
    pen, between, dot = ImageDraw.Draw(picture), places[EYES].mean(0), 2 * FINER
    for place in places[steady].tolist():
        pen.circle(place, dot, "darkgrey")
    pen.line([*between, *(between - 0.4 * size * rotation[:2, 2])], AXES[2], dot)
    pen.line([*between, *places[NOSE]], "black", dot)
    for place in places[[*EYES, NOSE]].tolist():
        pen.circle(place, 2 * dot, "black")
    pen.text((4 * dot, 2 * dot), group.name, "black", font_size=8 * dot)
    return picture.reduce(FINER)
