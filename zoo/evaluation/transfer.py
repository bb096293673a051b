"""Keypoint transfer error, after the DIFE paper."""

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import box_pixels, scored_names
from zoo.formats.imagefolder import Row
from zoo.geometry.boxes import reach
from zoo.pipeline.base import Pipeline


def transfer_error(
    model: Pipeline, first: list[Row], second: list[Row], pairs: int = 600, dense: bool = False
) -> dict[str, float]:
    """Over seeded random pairs, in both directions by turns. `same_position` is the error of not moving the point.

    It moves the anchors; or if `dense`, all the numbered points that lie within both boxes.
    """
    if pairs < 1:
        raise InputError(f"pairs must be at least 1, got {pairs}")
    rng, moved, unmoved, truth = np.random.default_rng(0), [], [], []
    for _ in range(pairs):
        first, second = second, first
        source, target = first[rng.integers(len(first))], second[rng.integers(len(second))]
        start, end = _numbered(source, target) if dense else _anchors(source, target)
        faces = model.transfer(source.file_name, start, target.file_name, source.box, target.box)
        moved.append(box_pixels(faces.points[0], target))
        unmoved.append(box_pixels(start, source))
        truth.append(box_pixels(end, target))
    errors, baseline = (
        np.linalg.norm(np.concatenate(points) - np.concatenate(truth), axis=1) for points in (moved, unmoved)
    )
    return {"error": errors.mean(), "median": float(np.median(errors)), "same_position": baseline.mean()}


def _anchors(source: Row, target: Row) -> tuple[np.ndarray, np.ndarray]:
    names = scored_names(source, target.names)
    return source.named(names), target.named(names)


def _numbered(source: Row, target: Row) -> tuple[np.ndarray, np.ndarray]:
    start, end = source.numbered(), target.numbered()
    if not 0 < len(start) == len(end):
        raise InputError(f"{source.file_name} and {target.file_name} need the same number of points")
    inside = np.maximum(reach(start, np.array([source.box])), reach(end, np.array([target.box])))[0] < 1
    return start[inside], end[inside]
