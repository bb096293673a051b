"""zoo's CSV: one row per face, or one row for an input with no face or an error."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from zoo.columns import ANGLES, BOX, point_columns, titles_for
from zoo.files import atomic
from zoo.formats.header import Header
from zoo.formats.records import Record
from zoo.formats.sheets import inert, sheet_rows
from zoo.formats.table_rows import Row, faces_of, frame_of, parsed

LEAST_SCORE = 0.001  # of those above 0, which says that a head has no such point


def open_table(path: Path, mode: str) -> TextIO:
    return open(path, mode, newline="", encoding="utf-8", errors="backslashreplace")  # type: ignore[return-value]


class TableWriter:
    def __init__(self, stream: TextIO, names: Sequence[str], titles: bool = True, optional: Sequence[str] = ()) -> None:
        """`stream` must be opened with newline="". `optional` names the columns that not every table has."""
        columns = titles_for(names, optional)
        self.rows = csv.DictWriter(stream, columns, extrasaction="ignore")
        self.point_columns = [point_columns(name) for name in names]
        if titles:
            self.rows.writerow({column: inert(column) for column in columns})

    def write(self, record: Record) -> None:
        picture = {"file": inert(record.file, "./"), "frame": _cell(record.frame, 0), "time": _cell(record.time, 4)}
        faces = [self._face(record, index) for index in range(len(record.faces))]
        nothing = {"status": f"error: {record.error}" if record.error else "no_face"}
        self.rows.writerows(picture | cells for cells in faces or [nothing])

    def _face(self, record: Record, index: int) -> dict[str, str]:
        faces = record.faces
        cells = {"face": str(index), "status": "ok", "box_score": _cell(faces.box_scores[index], 3)}
        cells.update(zip(BOX, map(_cell, faces.boxes[index].tolist()), strict=True))
        if record.tracks:
            cells["track"] = str(record.tracks[index])
        if faces.angles is not None:
            cells.update(zip(ANGLES, map(_cell, faces.angles[index].tolist()), strict=True))
        if faces.angle_scores is not None:
            cells["angle_score"] = _cell(faces.angle_scores[index], 3)
        if faces.kinds is not None:
            cells["kind"] = faces.kinds[index]
        points, scores = faces.points[index].tolist(), faces.scores[index].tolist()
        for columns, (x, y), score in zip(self.point_columns, points, scores, strict=True):
            cells.update(zip(columns, (_cell(x), _cell(y), _cell(score and max(score, LEAST_SCORE), 3)), strict=True))
        return cells


def write(records: Iterable[Record], names: Sequence[str], path: Path) -> None:
    """With the optional columns that the records have. One with an error may not tell."""
    records, first = iter(records), []
    for record in records:
        first.append(record)
        if not record.error:
            break
    with atomic(path) as draft, open_table(draft, "w") as stream:
        table = TableWriter(stream, names, optional=first[-1].faces.optional_columns if first else ())
        for record in chain(first, records):
            table.write(record)


def read(path: Path) -> Iterator[Record]:
    """A table, also after a spreadsheet has saved it, with its files as it names them. A blank is not labelled."""
    with sheet_rows(path) as lines:
        header = Header.find(lines)
        yield from _records(parsed(lines, header), header)


def read_gathered(path: Path, photo: Callable[[str], str]) -> Iterator[Record]:
    """As `read`, with `photo` of each file, and each picture's rows together however the table was sorted.

    Only a table that was sorted is held in memory.
    """
    with sheet_rows(path) as lines:
        header = Header.find(lines)
        in_order = _in_order((photo(cells.get("file", "")), frame_of(cells)) for cells in map(header.cells, lines))
    with sheet_rows(path) as lines:
        header = Header.find(lines)
        rows: Iterable[Row] = (row._replace(file=photo(row.file)) for row in parsed(lines, header))
        if not in_order:
            rows = sorted(rows, key=lambda row: (row.file, row.error, row.frame or 0))
        yield from _records(rows, header)


def as_read(file: str) -> str:
    """What `read` gives for a file's name that was written."""
    return inert(file, prefix="./").encode(errors="backslashreplace").decode()


def _in_order(pictures: Iterable[tuple[str, int | None]]) -> bool:
    """Whether each file's rows are together, and its frames never go back."""
    seen = set()
    for file, run in groupby(pictures, key=lambda picture: picture[0]):
        frames = (frame for _, frame in run if frame is not None)
        if file in seen or any(later < earlier for earlier, later in pairwise(frames)):
            return False
        seen.add(file)
    return True


def _records(rows: Iterable[Row], header: Header) -> Iterator[Record]:
    for _, group in groupby(rows, key=lambda row: (row.file, row.frame, row.error)):
        yield _record(sorted(group, key=lambda row: row.face if row.face == row.face else np.inf), header)


def _record(rows: list[Row], header: Header) -> Record:
    """From the rows of one picture."""
    found, first = [row for row in rows if row.has_face], rows[0]
    faces = faces_of([row.values for row in found], [row.kind for row in found], header)
    tracks = [row.track for row in found]
    ids = tuple(map(int, tracks)) if found and all(map(math.isfinite, tracks)) else None
    return Record(
        first.file, faces, first.frame, None if math.isnan(first.time) else first.time, ids, first.error or None
    )


def _cell(value: float | None, decimals: int = 2) -> str:
    return "" if value is None or value != value else f"{value:.{decimals}f}"
