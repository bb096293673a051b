"""Keypoint transfer error, after the DIFE paper."""

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import box_pixels, scored_names
from zoo.formats.imagefolder import Row
from zoo.pipeline.base import Pipeline


def transfer_error(model: Pipeline, first: list[Row], second: list[Row], pairs: int = 600) -> dict[str, float]:
    """Over seeded random pairs, in both directions by turns. `same_position` is the error of not moving the point."""
    if pairs < 1:
        raise InputError(f"pairs must be at least 1, got {pairs}")
    rng, moved, unmoved, truth = np.random.default_rng(0), [], [], []
    for _ in range(pairs):
        first, second = second, first
        source, target = first[rng.integers(len(first))], second[rng.integers(len(second))]
        names = scored_names(source, target.names)
        faces = model.transfer(source.file_name, source.named(names), target.file_name, source.box, target.box)
        moved.append(box_pixels(faces.points[0], target))
        unmoved.append(box_pixels(source.named(names), source))
        truth.append(box_pixels(target.named(names), target))
    errors, baseline = (
        np.linalg.norm(np.concatenate(points) - np.concatenate(truth), axis=1) for points in (moved, unmoved)
    )
    return {"error": errors.mean(), "median": float(np.median(errors)), "same_position": baseline.mean()}
