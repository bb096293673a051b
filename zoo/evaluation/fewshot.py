"""The error of a model that gives a set's own points, and that after `fit` on a few labelled faces."""

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import PointScheme, located
from zoo.formats.imagefolder import Row
from zoo.pipeline.base import Pipeline

DRAWS = 3


def points_error(model: Pipeline, test: list[Row]) -> dict[str, float]:
    """`model`'s points must be the rows' `points`, in their order."""
    scheme = PointScheme(test, test)
    if len(model.names) != scheme.test.shape[1]:
        raise InputError(f"the model gives {len(model.names)} points, but these faces have {scheme.test.shape[1]}")
    return {"nme": scheme.error(located(model, test)), "mean_shape": scheme.mean_shape_error}


def fewshot_error(model: Pipeline, pool: list[Row], test: list[Row], count: int = 10) -> dict[str, float]:
    """The mean over seeded draws of `count` faces from `pool`, beside the error of `pool`'s mean shape."""
    if count < 1:
        raise InputError(f"fitting needs at least one face, got {count}")
    scheme, errors = PointScheme(pool, test), []
    for seed in range(DRAWS if count < len(pool) else 1):
        chosen = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[:count]]
        fitted = model.fit([(row.file_name, row.faces()) for row in chosen])
        errors.append(scheme.error(located(fitted, test)))
    return {"nme": float(np.mean(errors)), "mean_shape": scheme.mean_shape_error}
