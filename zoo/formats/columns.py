"""The columns of zoo's CSV: the titles that it writes, and what a title means once people have retyped it."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple, Self

from zoo.errors import InputError
from zoo.formats.sheets import TOP_ROWS, as_typed

BOX, ANGLES = ("x0", "y0", "x1", "y1"), ("yaw", "pitch", "roll")
COLUMNS = ("file", "frame", "time", "face", "track", "status", *BOX, "box_score", *ANGLES)
OPTIONAL = ("angle_score", "kind")  # only in the table of a model that gives them
POINT_FIELD = re.compile(r"(.+?)(?:_|[ .:/(\[-]+)(x|y|score|score_of_point)[)\]]?", re.IGNORECASE | re.DOTALL)


def titles_for(names: Sequence[str], optional: Sequence[str] = ()) -> list[str]:
    return [*COLUMNS, *optional, *(column for name in names for column in point_columns(name))]


def optional_columns(angle_scores: bool, kinds: bool) -> list[str]:
    return list(compress(OPTIONAL, (angle_scores, kinds)))


def point_columns(name: str) -> tuple[str, str, str]:
    """For a point's x, y and score. box_score and angle_score are the head's, whatever the points' names."""
    return f"{name}_x", f"{name}_y", f"{name}_score" + "_of_point" * (name.lower() in ("box", "angle"))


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
