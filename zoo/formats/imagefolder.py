"""The `datasets` image folder: images beside a metadata.jsonl with one row per face."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from zoo.errors import InputError, explain
from zoo.faces import Faces, as_boxes, numbered
from zoo.formats.locating import Locator
from zoo.formats.records import Record, box_around
from zoo.formats.text import composed, read_lines
from zoo.visibility import OCCLUDED

METADATA = "metadata.jsonl"

Name = Annotated[str, AfterValidator(composed)]
Point = tuple[float | None, float | None]
Box = Annotated[tuple[float, float, float, float], AfterValidator(lambda box: tuple(as_boxes([box])[0].tolist()))]


class Labels(BaseModel):
    """What a row says of its face. Other columns are ignored."""

    box: Box | None = None
    points: list[Point | None] | None = None
    anchors: dict[Name, Point | None] | None = None  # named points, such as left_eye
    angles: tuple[float, float, float] | None = None  # yaw, pitch and roll
    hidden: Annotated[list[Name], BeforeValidator(lambda names: names or [])] = []  # points that cannot be seen
    species: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None

    @property
    def names(self) -> list[str]:
        """The anchors that are labelled."""
        names = list(self.anchors or {})
        return [name for name, point in zip(names, self.named(names), strict=True) if np.isfinite(point).all()]

    def named(self, names: list[str]) -> np.ndarray:
        """(K, 2), NaN where not labelled."""
        return np.array([(self.anchors or {}).get(name) or (None, None) for name in names], float).reshape(-1, 2)

    def numbered(self) -> np.ndarray:
        """(K, 2), NaN where not labelled."""
        return np.array([point or (None, None) for point in self.points or []], float).reshape(-1, 2)


class Row(Labels):
    file_name: str

    def faces(self, anchors: list[str] | None = None) -> Faces:
        """With the row's `points`, named p0, p1 and so on, or else with its `anchors`, or those named."""
        names = numbered(len(self.points)) if self.points else anchors or self.names
        points = self.numbered() if self.points else self.named(names)
        scores = np.where([name in self.hidden for name in names], OCCLUDED, np.isfinite(points).all(1))
        return Faces(np.array([self.box or box_around(points)]), [points], names, [scores])


def read_rows(folder: Path) -> list[Row]:
    """The checked rows of the folder's metadata, each with its image's full path as `file_name`."""
    path, rows, locator = folder / METADATA, [], Locator()
    for number, line in enumerate(read_lines(path), 1):
        if line:
            try:
                row = Row.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"{path}, line {number}: {explain(error)}") from None
            row.file_name = locator.beside(row.file_name, folder)
            rows.append(row)
    return rows


def read(folder: Path) -> Iterator[Record]:
    """The rows that have labelled points. Each has every anchor that any has."""
    rows = [row for row in read_rows(folder) if np.isfinite(row.numbered()).any() or row.names]
    anchors = list(dict.fromkeys(name for row in rows if not row.points for name in row.names))
    return (Record(row.file_name, row.faces(anchors)) for row in rows)
