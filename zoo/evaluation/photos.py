"""Recall and named-point error on whole photos, with no boxes given."""

import numpy as np

from zoo.evaluation.labelled import box_pixels, found_by_photo, scored_names
from zoo.formats.imagefolder import Row
from zoo.geometry.boxes import iou
from zoo.pipeline.base import Pipeline

MIN_OVERLAP = 0.3


def photo_error(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """Each labelled head claims the unclaimed found head that overlaps it most."""
    errors, hits, others = [], 0, []
    for labelled, faces in found_by_photo(model, rows):
        boxes = np.array([row.box for row in labelled])
        free = np.ones(len(faces), bool)
        for row, overlap in zip(labelled, iou(boxes, faces.boxes), strict=True):
            if (overlap * free).max(initial=0) < MIN_OVERLAP:
                continue
            best = (overlap * free).argmax()
            free[best], hits = False, hits + 1
            if faces.names:
                names = scored_names(row, faces.names)
                found = faces.points[best, [faces.names.index(name) for name in names]]
                errors.append(np.linalg.norm(box_pixels(found, row) - box_pixels(row.named(names), row), axis=1).mean())
        others.append(free.sum())
    return {
        "recall": hits / len(rows),
        "error": float(np.mean(errors)) if errors else np.nan,
        "other_faces_per_photo": float(np.mean(others)),
    }
