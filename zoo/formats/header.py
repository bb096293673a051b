"""The titles of zoo's CSV, and what each means once people have retyped it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Self

from zoo.columns import BOX, COLUMNS, OPTIONAL, point_columns, titles_for
from zoo.errors import InputError
from zoo.formats.sheets import TOP_ROWS, as_typed

POINT_FIELD = re.compile(r"(.+?)(?:_|[ .:/(\[-]+)(x|y|score|score_of_point)[)\]]?", re.IGNORECASE | re.DOTALL)


class Header(NamedTuple):
    columns: list[str]  # as zoo would have written them
    names: list[str]  # of the points

    @classmethod
    def find(cls, lines: Iterator[list[str]]) -> Self:
        """From the line of titles, which may have a heading above it."""
        tops = ([_column(as_typed(cell)) for cell in line] for line in islice(lines, TOP_ROWS))
        columns = next((titles for titles in tops if len({"file", *BOX} & set(titles)) > 1), [])
        for place, column in enumerate(columns[:-1]):
            if column.lower() == "box_y" and columns[place + 1] == "box_score" in columns[:place]:  # as 0.3 wrote it
                columns[place + 1] = point_columns(column[:-2])[2]
        names = list(dict.fromkeys(column[:-2] for column in columns if column.endswith(("_x", "_y"))))
        for score in (point_columns(name)[2] for name in names if name.lower() == "angle"):
            if score not in columns and "angle_score" in columns:  # a table from before angles had scores
                columns[columns.index("angle_score")] = score
        needed = ["file", *BOX, *(f"{name}_{axis}" for name in names for axis in "xy")]
        known = titles_for(names, OPTIONAL)
        if wrong := [
            title for title in known if columns.count(title) > 1 or (title in needed and title not in columns)
        ]:
            raise InputError(f"the titles need exactly one column each of {', '.join(wrong)}")
        _refuse_unnamed_points([column for column in columns if column not in known])
        return cls(columns, names)

    def cells(self, line: list[str]) -> dict[str, str]:
        if any(map(str.strip, line[len(self.columns) :])):
            raise InputError("has more cells than the titles")
        return dict(zip(self.columns, line, strict=False))


def _column(title: str) -> str:
    """In lower case, except for a point's name."""
    if (plain := re.sub(r"[ .-]", "_", title.lower())) in (*COLUMNS, *OPTIONAL):
        return plain
    match = POINT_FIELD.fullmatch(title)
    return f"{match[1]}_{match[2].lower()}" if match else title


def _refuse_unnamed_points(others: list[str]) -> None:
    """Other columns are the user's own, but two that differ only as x and y are surely a point."""
    titles = {title.lower(): title for title in others}
    for lower, title in titles.items():
        for x in re.finditer("x", lower):
            if twin := titles.get(f"{lower[: x.start()]}y{lower[x.end() :]}"):
                raise InputError(f"{title} and {twin} look like a point; name its columns NAME_x and NAME_y")
