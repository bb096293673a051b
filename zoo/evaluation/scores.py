"""Whether sorting by score finds the wrong points."""

import numpy as np

from zoo.evaluation.labelled import annotated, box_pixels, scored_names
from zoo.formats.imagefolder import Row
from zoo.pipeline.base import Pipeline

WORST = 0.1


def score_quality(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """With boxes given. `auc` is the chance that a point in the worst tenth scores below one of the rest.

    `caught` is the share of that tenth which is in the tenth with the lowest scores; by luck it would be 0.1.
    """
    errors, scores = [], []
    for row, faces in zip(rows, annotated(model, rows), strict=True):
        labels = row.faces() if row.points and faces.names == row.faces().names else None
        names = faces.names if labels else scored_names(row, faces.names)
        columns = [faces.names.index(name) for name in names]
        truth = labels.points[0] if labels else row.named(names)
        errors.append(np.linalg.norm(box_pixels(faces.points[0, columns], row) - box_pixels(truth, row), axis=1))
        scores.append(faces.scores[0, columns])
    error, score = np.concatenate(errors), np.concatenate(scores)
    error, score = error[np.isfinite(error)], score[np.isfinite(error)]
    worst = error >= np.quantile(error, 1 - WORST)
    above = np.sort(score[~worst])
    auc = 1 - np.searchsorted(above, score[worst]).mean() / len(above)
    return {"auc": auc, "caught": (score[worst] <= np.quantile(score, WORST)).mean()}
