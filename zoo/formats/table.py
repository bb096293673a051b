"""zoo's CSV: one row per face, or one row for an input with no face or an error."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from zoo.errors import InputError
from zoo.faces import Faces

BOX = ("x0", "y0", "x1", "y1")
COLUMNS = ("file", "frame", "time", "face", "track", "status", *BOX, "box_score", "yaw", "pitch", "roll")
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


def read(path: Path) -> list[tuple[str, Faces]]:
    """The faces in a table, also after a spreadsheet has saved it. A point with a blank cell is not labelled."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it as CSV UTF-8") from None
    rows = csv.reader(lines, delimiter=max(",;\t", key="".join(lines[:1]).count), skipinitialspace=True)
    header = [_column(cell.strip().removeprefix("'")) for cell in next(rows, [])]
    names = [column.removesuffix("_x") for column in header if column.endswith("_x")]
    needed = ["file", *BOX, *(f"{name}_{axis}" for name in names for axis in "xy")]
    wrong = [column for column in needed if header.count(column) != 1] or ([] if names else ["<name>_x, <name>_y"])
    if wrong:
        raise InputError(f"{path}: the first line needs exactly one column each of {', '.join(wrong)}")
    labelled, columns = [], [header.index(column) for column in needed]
    for row in rows:
        try:
            if any(row[len(header) :]):
                raise InputError("has more cells than the first line")
            file, *cells = ((row + [""] * len(header))[column].strip() for column in columns)
            if any(cells):
                values = np.array([_number(cell, column) for cell, column in zip(cells, needed[1:], strict=True)])
                labelled.append((_photo(file, path), Faces(values[None, :4], values[4:].reshape(1, -1, 2), names)))
        except InputError as error:
            raise InputError(f"{path}, line {rows.line_num}: {error}") from None
    return labelled


def _column(title: str) -> str:
    """In lower case, except for a point's name."""
    name, underscore, field = title.rpartition("_")
    return name + underscore + field.lower()


def _number(cell: str, column: str) -> float:
    if re.fullmatch(r"-?[1-9]\d?,\d{3}", cell):
        raise InputError(f"in {column}, the comma of {cell} could mark decimals or thousands; save plain numbers")
    try:
        return float(cell.replace(",", ".") or "nan")
    except ValueError:
        raise InputError(f"{column} is {cell!r}, not a number; leave it blank if it is not labelled") from None


def _photo(file: str, table: Path) -> str:
    """`file` is a full path, or relative to the current folder or to the table's."""
    name = file.replace("\\", "/")
    places = dict.fromkeys((folder / name).resolve() for folder in (Path(), table.parent))
    found = [str(place) for place in places if place.is_file()]
    if len(found) != 1:
        cause = (
            f"could be {' or '.join(found)}; give its full path" if found else "is neither here nor beside the table"
        )
        raise InputError(f"the photo {file!r} {cause}")
    return found[0]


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
