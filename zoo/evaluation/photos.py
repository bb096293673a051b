"""Recall and named-point error on whole photos, with no boxes given."""

from collections import defaultdict

import numpy as np

from zoo.evaluation.labelled import box_pixels, scored_names
from zoo.formats.imagefolder import Row
from zoo.geometry.boxes import iou
from zoo.pipeline.base import Pipeline

MIN_OVERLAP = 0.3


def photo_error(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """Each labelled head claims the unclaimed found head that overlaps it most."""
    by_photo, errors, hits, others = defaultdict(list), [], 0, 0
    for row in rows:
        by_photo[row.file_name].append(row)
    for labelled, faces in zip(by_photo.values(), model.annotate_many(by_photo), strict=True):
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
        others += int(free.sum())
    return {
        "recall": hits / len(rows),
        "error": float(np.mean(errors)) if errors else np.nan,
        "other_faces_per_photo": others / len(by_photo),
    }
