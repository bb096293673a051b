"""The head angles' error, as it is reported on AFLW2000, and their consistency where there are no labels."""

import numpy as np
from PIL import Image

from zoo.errors import InputError
from zoo.evaluation.labelled import annotated
from zoo.formats.imagefolder import Row
from zoo.geometry.boxes import centres, sides, squares
from zoo.geometry.rotations import degrees_apart, to_matrices
from zoo.media.images import load_image
from zoo.pipeline.base import Pipeline

TURN = 20  # degrees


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
