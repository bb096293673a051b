"""The error after `fit` on a few labelled faces."""

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import PointScheme
from zoo.formats.imagefolder import Row
from zoo.geometry import to_crop
from zoo.models.base import Model

DRAWS = 3


def fewshot_error(model: Model, pool: list[Row], test: list[Row], count: int = 10) -> dict[str, float]:
    """The mean over seeded draws of `count` faces from `pool`, beside the error of `pool`'s mean shape."""
    if count < 1:
        raise InputError(f"fitting needs at least one face, got {count}")
    scheme, errors = PointScheme(pool, test), []
    for seed in range(DRAWS if count < len(pool) else 1):
        chosen = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[:count]]
        fitted = model.fit([(row.file_name, row.faces()) for row in chosen])
        results = fitted.annotate_many([row.file_name for row in test], [np.array([row.box]) for row in test])
        errors.append(scheme.error(np.concatenate([to_crop(faces.points, faces.boxes) for faces in results])))
    return {"nme": float(np.mean(errors)), "mean_shape": scheme.mean_shape_error}
