"""DeepLabCut's labels of one folder: a sheet, its H5 twin, and which of the two counts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo.errors import InputError
from zoo.formats.deeplabcut.h5 import read_h5
from zoo.formats.sheets import TOP_ROWS, as_typed, number, sheet_rows

LEVELS = ("scorer", "individuals", "bodyparts", "coords")
AXES = ("x", "y")
TOGETHER = 2.0  # seconds; files that were saved or copied so close in time say nothing of which is newer
SAME = 0.011  # pixels, as two decimals round


class Sheet(NamedTuple):
    file: Path
    columns: list[tuple[str, ...]]  # any individual, the body part, and x or y
    pictures: list[str]
    values: np.ndarray  # (pictures, columns)
    untouched: bool = False  # since zoo wrote it

    def cells(self) -> Iterator[tuple[str, tuple[str, ...], float]]:
        """Those that are not blank."""
        for row, column in np.argwhere(np.isfinite(self.values)).tolist():
            yield self.pictures[row].replace("\\", "/"), self.columns[column], self.values[row, column]


def load(path: Path) -> Sheet:
    return _checked(Sheet(path, *read_h5(path))) if path.suffix.lower() == ".h5" else _from_sheet(path)


def load_current(sheet: Path, h5: Path) -> Sheet:
    """People correct either one: the sheet in a spreadsheet, or the H5 in DeepLabCut."""
    lead = h5.stat().st_mtime - sheet.stat().st_mtime
    if lead < -TOGETHER:
        return load(sheet)
    twin = load(h5) if lead > TOGETHER else None
    with suppress(InputError):
        twin = twin or load(h5)
    if twin is None or twin.untouched:
        return load(sheet)
    if lead > TOGETHER or _agree(load(sheet), twin):
        return twin
    raise InputError(f"{sheet} and {h5.name} differ, and neither is clearly newer; give the one that is right")


def is_sheet(path: Path) -> bool:
    with sheet_rows(path) as rows:
        return bool(_levels(rows).keys() & {"bodyparts", "coords"})


def _agree(*twins: Sheet) -> bool:
    one, other = ({(picture, column): value for picture, column, value in twin.cells()} for twin in twins)
    return one.keys() == other.keys() and all(abs(one[key] - other[key]) < SAME for key in one)


def _levels(rows: Iterator[list[str]]) -> dict[str, list[str]]:
    """The rows of titles by their names, up to that for coords."""
    levels = {}
    for row in islice(rows, TOP_ROWS + len(LEVELS)):
        if level := next((cell.strip().lower() for cell in row if cell.strip().lower() in LEVELS), None):
            levels[level] = [as_typed(cell) for cell in row]
        if level == "coords":
            break
    return levels


def _from_sheet(path: Path) -> Sheet:
    with sheet_rows(path) as rows:
        levels = _levels(rows)
        if not levels.keys() >= {"bodyparts", "coords"}:
            raise InputError("DeepLabCut labels start with rows for scorer, bodyparts and coords")
        width = max(map(len, levels.values()))
        *labels, coords = (_padded(levels[level], width) for level in LEVELS[1:] if level in levels)
        start = [title.lower() for title in coords].index("coords")
        end = next((place for place in range(start + 1, width) if coords[place] or labels[-1][place]), width)
        places = [*range(start), *range(end, width)]  # between them is the picture's path, in one cell or three
        spread = [_spread([titles[place] for place in places]) for titles in labels]
        columns = list(zip(*spread, (coords[place] for place in places), strict=True))
        pictures, values = [], []
        for row in (_padded(row, width) for row in rows):
            if any(map(str.strip, row[width:])):
                raise InputError("has more cells than the titles")
            pictures.append("/".join(filter(None, row[start:end])))
            values.append([_value(row[place], column) for place, column in zip(places, columns, strict=True)])
    return _checked(Sheet(path, columns, pictures, np.reshape(values, (len(pictures), len(columns)))))


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _spread(titles: list[str]) -> Iterator[str]:
    """A title that is written once, or in a merged cell, stands for the blank ones after it."""
    return accumulate(titles, lambda last, title: title or last)


def _value(cell: str, column: tuple[str, ...]) -> float:
    """A column that is not for x or y may hold notes, but a number under no title would be lost."""
    if column[-1].lower() in AXES:
        return number(cell, " ".join(column[-2:]))
    if not column[-1] and re.fullmatch(r"-?\d[\d.,]*", cell.strip()):
        raise InputError("a column with numbers has no x or y in the row for coords")
    return np.nan


def _checked(sheet: Sheet) -> Sheet:
    """With only its columns for x and y, of which each body part needs one each."""
    columns = [(*titles, axis.lower()) for *titles, axis in sheet.columns]
    places = [place for place, column in enumerate(columns) if column[-1] in AXES]
    kept = [columns[place] for place in places]
    if not kept:
        raise InputError(f"{sheet.file}: DeepLabCut's coords are x and y, and it has neither")
    for *titles, _ in kept:
        if not (titles[-1] and all(kept.count((*titles, wanted)) == 1 for wanted in AXES)):
            raise InputError(f"{sheet.file}: the body part {' '.join(titles)!r} needs one column for x and one for y")
    if not all(sheet.pictures):
        raise InputError(f"{sheet.file}: a row names no picture")
    return sheet._replace(columns=kept, values=sheet.values[:, places])
