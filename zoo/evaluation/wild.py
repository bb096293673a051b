"""Whole photos in any view, with no boxes given: how many heads are wholly right, and how honest the scores are."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import found_by_photo
from zoo.evaluation.photos import MIN_OVERLAP
from zoo.faces import Faces
from zoo.formats.imagefolder import Row
from zoo.geometry.boxes import iou
from zoo.pipeline.base import Pipeline
from zoo.visibility import VISIBLE

NEAR, NEAR_EAR, FAR = 0.1, 0.15, 0.15  # of the labelled box's width
SURE = 0.5  # a score
EITHER = {"eye": ("right_eye", "left_eye"), "muzzle": ("nose", "mouth")}  # anchors that do not say which
MOST_SPECIES = 5  # that get a figure each


def wild_accuracy(model: Pipeline, rows: list[Row]) -> dict[str, float]:
    """Each figure is a share of the heads or of the points, but for `other_faces_per_photo`."""
    if not model.names:
        raise InputError(f"a {model.config.method} model has no points to measure; faces-large has")
    shares = defaultdict(list)
    few_species = len({row.species for row in rows}) <= MOST_SPECIES
    for labelled, faces in found_by_photo(model, rows):
        matched = set()
        for row, overlap in zip(labelled, iou(np.array([row.box for row in labelled]), faces.boxes), strict=True):
            checks, found = [], overlap.max(initial=0) >= MIN_OVERLAP
            if found:
                matched.add(overlap.argmax())
                checks = list(_checks(row, faces[overlap.argmax()]))
            right = found and all(passed for name, passed in checks if name == "near")
            view = "side" if row.hidden or "eye" in row.names else "front"
            groups = ["right", f"right_{view}", *([f"right_{row.species}"] if few_species and row.species else [])]
            for name, passed in (*checks, ("found", found), *((group, right) for group in groups)):
                shares[name].append(passed)
        shares["other_faces_per_photo"].append(len(faces) - len(matched))
    return {name: float(np.mean(values)) for name, values in sorted(shares.items()) if name != "near"}


def _checks(row: Row, face: Faces) -> Iterator[tuple[str, bool]]:
    """Of each labelled or hidden point. One that the model does not name is wrong."""
    assert row.box is not None
    scores = dict(zip(face.names, face.scores[0], strict=True))
    for name, truth in zip(row.names, row.named(row.names), strict=True):
        choices = [name] if name in scores else [other for other in EITHER.get(name, ()) if other in scores]
        gaps = [
            (np.linalg.norm(face[other][0] - truth) / (row.box[2] - row.box[0]), scores[other]) for other in choices
        ]
        gap, score = min(gaps, default=(np.inf, 0))
        if name.endswith("_ear"):
            yield "ears", gap < NEAR_EAR
        else:
            yield from (
                ("near", gap < NEAR),
                ("shown", score >= VISIBLE),
                ("sure_but_wrong", score >= SURE and gap > FAR),
            )
    yield from (("hidden", scores.get(name, 0) < VISIBLE) for name in row.hidden)
