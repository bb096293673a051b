"""zoo's CSV: one row per face, or one row for an input with no face or an error."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from zoo.errors import InputError
from zoo.faces import Faces, as_boxes
from zoo.files import atomic
from zoo.formats.records import Record
from zoo.formats.sheets import inert, number, sheet_rows

BOX, ANGLES = ("x0", "y0", "x1", "y1"), ("yaw", "pitch", "roll")
COLUMNS = ("file", "frame", "time", "face", "track", "status", *BOX, "box_score", *ANGLES)
FIELDS = ("x", "y", "score")


def open_table(path: Path, mode: str) -> TextIO:
    return open(path, mode, newline="", encoding="utf-8", errors="backslashreplace")  # type: ignore[return-value]


class TableWriter:
    def __init__(self, stream: TextIO, names: Sequence[str], titles: bool = True) -> None:
        """`stream` must be opened with newline=""."""
        self.rows, self.width = csv.writer(stream), len(COLUMNS) + len(FIELDS) * len(names)
        if titles:
            self.rows.writerow([*COLUMNS, *(inert(f"{name}_{field}") for name in names for field in FIELDS)])

    def write(self, record: Record) -> None:
        start = [inert(record.file, prefix="./"), *_numbers([record.frame], 0), *_numbers([record.time], 4)]
        tracks = record.tracks or [""] * len(record.faces)
        rows: list[list[object]] = [
            [*start, index, track, "ok", *_measures(record.faces, index)] for index, track in enumerate(tracks)
        ]
        nothing: list[object] = [*start, "", "", f"error: {record.error}" if record.error else "no_face"]
        self.rows.writerows(row + [""] * (self.width - len(row)) for row in rows or [nothing])


def write(records: Iterable[Record], names: Sequence[str], path: Path) -> None:
    with atomic(path) as draft, open_table(draft, "w") as stream:
        table = TableWriter(stream, names)
        for record in records:
            table.write(record)


def read(path: Path) -> Iterator[Record]:
    """A table, also after a spreadsheet has saved it, with its files as it names them. A blank is not labelled."""
    with sheet_rows(path) as rows:
        headers = ([_column(cell.removeprefix("'")) for cell in row] for row in islice(rows, 4))
        header = next((titles for titles in headers if {"file", "x0"} & set(titles)), [])
        names = [column.removesuffix("_x") for column in header if column.endswith("_x")]
        needed = ["file", *BOX, *(f"{name}_{axis}" for name in names for axis in "xy")]
        if wrong := [column for column in needed if header.count(column) != 1]:
            raise InputError(f"the first line needs exactly one column each of {', '.join(wrong)}")
        measures = [
            *BOX,
            "box_score",
            *ANGLES,
            "track",
            "time",
            *(f"{name}_{field}" for name in names for field in FIELDS),
        ]
        parsed = (_parse(row, header, measures) for row in rows)
        for (file, frame, error), group in groupby(parsed, key=lambda item: item[0]):
            yield _record(file, frame, error, np.array([values for _, values in group]), names)


def as_read(file: str) -> str:
    """What `read` gives for a file's name that was written."""
    return inert(file, prefix="./").encode(errors="backslashreplace").decode().strip()


def _parse(row: list[str], header: list[str], measures: list[str]) -> tuple[tuple[str, int | None, str], list[float]]:
    if any(row[len(header) :]):
        raise InputError("has more cells than the first line")
    cells = dict(zip(header, row, strict=False))
    values = [number(cells.get(column, ""), column) for column in measures]
    frame = number(cells.get("frame", ""), "frame")
    if any(cells.get(column) for column in (*BOX, *measures[10:])):
        as_boxes([values[:4]])
    status = cells.get("status", "")
    error = status.removeprefix("error: ") if status.startswith("error") else ""
    return (cells.get("file", ""), int(frame) if np.isfinite(frame) else None, error), values


def _record(file: str, frame: int | None, error: str, values: np.ndarray, names: list[str]) -> Record:
    time, found = values[0, 9], values[np.isfinite(values[:, 0])]
    boxes, box_scores, angles, tracks, _, marks = np.split(found, [4, 5, 8, 9, 10], axis=1)
    points, scores = np.split(marks.reshape(len(found), len(names), 3), [2], axis=2)
    scores = np.where(np.isnan(scores[..., 0]), np.isfinite(points).all(-1), scores[..., 0])
    faces = Faces(
        boxes, points, names, scores, None if np.isnan(angles).all() else angles, np.nan_to_num(box_scores[:, 0], nan=1)
    )
    ids = tuple(tracks[:, 0].astype(int).tolist()) if len(found) and np.isfinite(tracks).all() else None
    return Record(file, faces, frame, None if np.isnan(time) else float(time), ids, error or None)


def _column(title: str) -> str:
    """In lower case, except for a point's name."""
    if (plain := title.lower().replace(" ", "_")) in COLUMNS:
        return plain
    return re.sub(r"[ _](x|y|score)$", lambda field: f"_{field[1].lower()}", title, flags=re.IGNORECASE)


def _measures(faces: Faces, index: int) -> list[str]:
    angles = [None] * 3 if faces.angles is None else faces.angles[index].tolist()
    cells = _numbers(faces.boxes[index].tolist(), 2) + _numbers([faces.box_scores[index]], 3) + _numbers(angles, 2)
    for point, score in zip(faces.points[index].tolist(), faces.scores[index].tolist(), strict=True):
        cells += _numbers(point, 2) + _numbers([score], 3)
    return cells


def _numbers(values: Iterable[float | None], decimals: int) -> list[str]:
    return ["" if value is None or value != value else f"{value:.{decimals}f}" for value in values]
