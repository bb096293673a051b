"""Labelled faces, and the points and units that the measures share."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.imagefolder import METADATA, Row, read_rows
from zoo.geometry.boxes import to_crop
from zoo.pipeline.base import Pipeline

BOX_WIDTH = 70  # the DIFE paper gives pixel errors as if every box were this wide


def read_labelled(folder: Path) -> list[Row]:
    rows = read_rows(folder)
    if not rows:
        raise InputError(f"{folder / METADATA}: holds no faces")
    for row in rows:
        if row.box is None or not (row.names or row.points or row.angles):
            raise InputError(
                f"{folder / METADATA}: {Path(row.file_name).name} needs a box, and anchors, points or angles"
            )
    return rows


def annotated(model: Pipeline, rows: list[Row]) -> Iterator[Faces]:
    """`model`'s results in the labelled boxes."""
    return model.annotate_many([row.file_name for row in rows], [np.array([row.box]) for row in rows])


def found_by_photo(model: Pipeline, rows: list[Row]) -> Iterator[tuple[list[Row], Faces]]:
    """Each photo's rows, and the heads that `model` finds there with no boxes given."""
    by_photo = defaultdict(list)
    for row in rows:
        by_photo[row.file_name].append(row)
    return zip(by_photo.values(), model.annotate_many(by_photo), strict=True)


def located(model: Pipeline, rows: list[Row]) -> np.ndarray:
    """`model`'s points (N, K, 2) in the labelled boxes, in crop coordinates."""
    return np.concatenate([to_crop(faces.points, faces.boxes) for faces in annotated(model, rows)])


def scored_names(row: Row, available: Collection[str]) -> list[str]:
    """The labelled names among `available`. As in the DIFE paper, the mouth counts only in place of a nose."""
    shared = [name for name in row.names if name in available]
    if not shared:
        raise InputError(f"{row.file_name}: its anchors, {row.names}, share no name with {list(available)}")
    return [name for name in shared if not (name == "mouth" and "nose" in shared)]


def box_pixels(points: np.ndarray, row: Row) -> np.ndarray:
    """`points` (K, 2) from the corner of `row`'s box, scaled so that the box is `BOX_WIDTH` wide."""
    box = np.array(row.box)
    return (points - box[:2]) * BOX_WIDTH / (box[2] - box[0])


class PointScheme:
    """Two sets with the same numbered `points`, and the normalised mean error on the second."""

    def __init__(self, fit: list[Row], test: list[Row]) -> None:
        counts = {len(row.points or ()) for row in fit + test}
        if len(counts) > 1 or 0 in counts:
            raise InputError(f"every face needs the same number of points, got {sorted(counts)}")
        self.fit, self.test = (
            np.array([to_crop(row.numbered(), np.array(row.box)) for row in rows]) for rows in (fit, test)
        )
        eyes = np.array([to_crop(row.named(["right_eye", "left_eye"]), np.array(row.box)) for row in test])
        self.units = np.linalg.norm(eyes[:, 0] - eyes[:, 1], axis=1)
        if np.isnan(self.units).all():  # not faces
            self.units = np.full(len(test), 2.0)
        if not (self.units > 0).all():
            raise InputError(
                "all test faces or none need right_eye and left_eye anchors, whose distance is the error's unit"
            )
        self.mean_shape_error = self.error(np.nanmean(self.fit, 0))

    def error(self, found: np.ndarray) -> float:
        """Of `found` (N, K, 2), in crop coordinates, in % of the distance between the eyes, or else of the box."""
        return float(np.average(self.errors(found, self.test), weights=np.isfinite(self.test[..., 0]).sum(0)))

    def errors(self, found: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The same for each point (K,), where `truth` has it. One that can never be compared counts as 100."""
        errors = np.ma.masked_invalid(np.linalg.norm(found - truth, axis=-1) / self.units[:, None])
        return 100 * errors.mean(0).filled(1)
