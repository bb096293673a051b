"""The lines of zoo's CSV as checked numbers, and those as `Faces`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zoo.columns import ANGLES, BOX, point_columns
from zoo.errors import InputError
from zoo.faces import KINDS, MAX_COORDINATE, Faces, as_boxes
from zoo.formats.header import Header
from zoo.formats.records import box_around
from zoo.formats.sheets import number

NUMBERS = ("time", "face", "track", *BOX, "box_score", *ANGLES, "angle_score")


class Row(NamedTuple):
    """One line, with NaN for a blank number."""

    file: str
    frame: int | None
    error: str
    time: float
    face: float
    track: float
    box: list[float]
    box_score: float
    angles: list[float]
    angle_score: float
    kind: str
    marks: list[float]  # x, y and score of each point in turn

    @property
    def has_face(self) -> bool:
        return self.box[0] == self.box[0]

    @property
    def values(self) -> list[float]:
        """All that is measured of its face."""
        return [*self.box, self.box_score, *self.angles, self.angle_score, *self.marks]


def parsed(lines: Iterable[list[str]], header: Header) -> Iterator[Row]:
    """The checked rows of the lines below `header`."""
    numeric = [*NUMBERS, *(column for name in header.names for column in point_columns(name))]
    for cells in map(header.cells, lines):
        try:
            values = [float(cells.get(column) or "nan") for column in numeric]
        except ValueError:  # as a spreadsheet wrote it, or not a number
            values = [number(cells.get(column, ""), column) for column in numeric]
        time, face, track, x0, y0, x1, y1, box_score, yaw, pitch, roll, angle_score, *marks = values
        is_plain = -MAX_COORDINATE < x0 < x1 < MAX_COORDINATE and -MAX_COORDINATE < y0 < y1 < MAX_COORDINATE
        for name, x, y in zip(header.names, marks[::3], marks[1::3], strict=True):
            if (x == x) != (y == y):
                raise InputError(f"{name} has only one of x and y; give both, or leave both blank")
        if not is_plain and any(value == value for value in (x0, y0, x1, y1, *marks[::3])):
            if np.isnan([x0, y0, x1, y1]).all():  # a head that somebody added
                x0, y0, x1, y1 = box_around(np.reshape(marks, (-1, 3))[:, :2]).tolist()
            as_boxes([[x0, y0, x1, y1]])  # which names any fault
        status = cells.get("status", "").strip()
        yield Row(
            file=cells.get("file", ""),
            frame=frame_of(cells),
            error=status.removeprefix("error: ") if status.startswith("error") else "",
            time=time,
            face=face,
            track=track,
            box=[x0, y0, x1, y1],
            box_score=box_score,
            angles=[yaw, pitch, roll],
            angle_score=angle_score,
            kind=cells.get("kind", "").strip().lower(),
            marks=marks,
        )


def faces_of(values: ArrayLike, kinds: Sequence[str], header: Header) -> Faces:
    """From each row's `values`, and its kind.

    A blank score is 1 where there is a place, and a blank kind is "other", as for a head that somebody added.
    """
    kinds = [kind or "other" for kind in kinds]
    table = np.reshape(values, (len(kinds), 9 + 3 * len(header.names)))
    box_scores, angles, marks = table[:, 4], table[:, 5:8], table[:, 9:].reshape(len(kinds), len(header.names), 3)
    points, scores = marks[..., :2], marks[..., 2]
    return Faces(
        table[:, :4],
        points,
        header.names,
        scores=np.where(np.isnan(scores), np.isfinite(points).all(-1), scores),
        angles=None if np.isnan(angles).all() else angles,
        box_scores=np.where(np.isnan(box_scores), 1, box_scores),
        kinds=kinds if "kind" in header.columns and set(kinds) <= set(KINDS) else None,
        angle_scores=table[:, 8] if "angle_score" in header.columns else None,
    )


def frame_of(cells: dict[str, str]) -> int | None:
    frame = number(cells.get("frame", ""), "frame")
    if frame == frame and not (frame.is_integer() and frame >= 0):
        raise InputError(f"frame is {cells['frame']!r}, not a whole number from 0")
    return int(frame) if frame == frame else None
