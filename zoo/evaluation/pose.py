"""The head angles' error, as it is reported on AFLW2000, and their consistency where there are no labels."""

import numpy as np
from PIL import Image

from zoo.errors import InputError
from zoo.evaluation.labelled import annotated
from zoo.formats.imagefolder import Row
from zoo.geometry.boxes import centres, sides, squares
from zoo.geometry.rotations import degrees_apart, to_matrices, turns
from zoo.media.images import load_image
from zoo.pipeline.base import Pipeline

TURN = 20  # degrees
SIDE, FRONT = 40, 60  # degrees aside: the least for a head with one eye hidden, and the most for one that shows both
EYES = ["right_eye", "left_eye"]


def pose_error(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """In degrees, with boxes given. `always_frontal` is the error of answering zero."""
    model.require_angles()
    unlabelled = [row.file_name for row in rows if row.angles is None]
    if unlabelled:
        raise InputError(f"{unlabelled[0]}: its row needs angles, as [yaw, pitch, roll]")
    truth = np.array([row.angles for row in rows])
    found = np.array([faces.angles for faces in annotated(model, rows)])
    yaw, pitch, roll = errors = np.abs((found[:, 0] - truth + 180) % 360 - 180).mean(0)
    return {"mae": errors.mean(), "yaw": yaw, "pitch": pitch, "roll": roll, "always_frontal": np.abs(truth).mean()}


def pose_turns(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """The angles' scale, for sets that say which eyes are `hidden`. A measure that no head suits is NaN.

    Of the heads that show one eye, `side` is the share that are turned far enough, the right way, and `side_median`
    their turn. Of those that show both, `front` is the share that are not turned too far, and `eye_line` the mean
    degrees between the line of the eyes and the head's own axis.
    """
    model.require_angles()
    sideways, frontal, tilts = [], [], []
    rows = [row for row in rows if {*EYES} <= {*row.names, *row.hidden}]
    for row, faces in zip(rows, annotated(model, rows), strict=True):
        assert faces.rotations is not None
        rotation, seen = faces.rotations[0], [eye for eye in EYES if eye not in row.hidden]
        if len(seen) == 1:
            sideways.append(turns(rotation) * (1 if seen == ["left_eye"] else -1))
        elif seen:
            right, left = row.named(EYES)
            frontal.append(abs(turns(rotation)) < FRONT)
            tilts.append(abs(np.angle(complex(*rotation[:2, 0]) * complex(*(left - right)).conjugate(), deg=True)))
    if not (sideways or frontal):
        raise InputError("no head has both right_eye and left_eye among its anchors, or one there and the other hidden")
    return {
        "side": float(np.mean(np.greater_equal(sideways, SIDE))) if sideways else np.nan,
        "side_median": np.median(sideways or np.nan),
        "front": float(np.mean(frontal or np.nan)),
        "eye_line": float(np.mean(tilts or np.nan)),
    }


def pose_steadiness(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """For sets without angles: the mean error, in degrees, on following a `turn` of the photo and on a wider `box`.

    `follows_muzzle` is the correlation of the gaze with the muzzle's place along the line of the eyes.
    """
    model.require_angles()
    errors, gazes, muzzles = [], [], []
    for row in rows:
        image, box = load_image(row.file_name), np.array([row.box])
        tilted = image.rotate(-TURN, Image.Resampling.BICUBIC, center=tuple(centres(box[0]) + 0.5))
        results = model.annotate_many([image, tilted, image], [box, box, squares(box, 1.1)])
        plain, turned, wider = to_matrices(np.array([faces.angles for faces in results]))[:, 0]
        errors.append([degrees_apart(turned, to_matrices(np.array([0, 0, TURN])) @ plain), degrees_apart(wider, plain)])
        right, left, muzzle = row.named(["right_eye", "left_eye", "nose" if "nose" in row.names else "mouth"])
        across = (left - right) / np.linalg.norm(left - right)
        gazes.append(-plain[:2, 2] @ across)
        muzzles.append((muzzle - (left + right) / 2) @ across / sides(box[0]))
    turn, wider_box = np.mean(errors, 0)
    return {"turn": turn, "box": wider_box, "follows_muzzle": np.corrcoef(gazes, muzzles)[0, 1]}
