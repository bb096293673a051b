"""zoo's CSV: one row per face, or one row for an input with no face or an error."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np

from zoo.errors import InputError
from zoo.faces import Faces

COLUMNS = (
    "file",
    "frame",
    "time",
    "face",
    "track",
    "status",
    "x0",
    "y0",
    "x1",
    "y1",
    "box_score",
    "yaw",
    "pitch",
    "roll",
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run such a cell


class TableWriter:
    def __init__(self, stream: TextIO, names: Sequence[str]) -> None:
        """`stream` must be opened with newline=""."""
        self.stream, self.rows = stream, csv.writer(stream)
        points = [_inert(f"{name}_{field}", prefix="'") for name in names for field in ("x", "y", "score")]
        self.width = len(COLUMNS) + len(points)
        self.rows.writerow([*COLUMNS, *points])

    def write(self, file: str, result: Faces | InputError) -> None:
        """The rows of one input, flushed at once so that an interrupted run keeps them."""
        start = [_inert(file, prefix="./"), "", ""]
        if isinstance(result, InputError):
            rows = [[*start, "", "", f"error: {str(result).removeprefix(f'{file}: ')}"]]
        else:
            rows = [[*start, str(index), "", "ok", *_measures(result, index)] for index in range(len(result))]
        self.rows.writerows(row + [""] * (self.width - len(row)) for row in rows or [[*start, "", "", "no_face"]])
        self.stream.flush()


def _measures(faces: Faces, index: int) -> list[str]:
    angles = np.full(3, np.nan) if faces.angles is None else faces.angles[index]
    cells = _numbers(faces.boxes[index], 2) + _numbers([faces.box_scores[index]], 3) + _numbers(angles, 2)
    for point, score in zip(faces.points[index], faces.scores[index], strict=True):
        cells += _numbers(point, 2) + _numbers([score], 3)
    return cells


def _numbers(values: Iterable[float], decimals: int) -> list[str]:
    return ["" if np.isnan(value) else f"{value:.{decimals}f}" for value in values]


def _inert(text: str, prefix: str) -> str:
    return prefix + text if text.lstrip(" ").startswith(FORMULA_STARTS) else text
