"""The error after `fit` on a few labelled faces."""

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import PointScheme, located
from zoo.formats.imagefolder import Row
from zoo.pipeline.base import Pipeline

DRAWS = 3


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
