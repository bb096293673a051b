"""Mean absolute error of the head angles, as it is reported on AFLW2000."""

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import annotated
from zoo.formats.imagefolder import Row
from zoo.models.base import Model


def pose_error(model: Model, rows: list[Row]) -> dict[str, float]:
    """In degrees, with boxes given. `always_frontal` is the error of answering zero."""
    model.require_angles()
    unlabelled = [row.file_name for row in rows if row.angles is None]
    if unlabelled:
        raise InputError(f"{unlabelled[0]}: its row needs angles, as [yaw, pitch, roll]")
    truth, found = np.array([row.angles for row in rows]), np.array([faces.angles for faces in annotated(model, rows)])
    yaw, pitch, roll = errors = np.abs((found[:, 0] - truth + 180) % 360 - 180).mean(0)
    return {"mae": errors.mean(), "yaw": yaw, "pitch": pitch, "roll": roll, "always_frontal": np.abs(truth).mean()}
