"""Files, models and heads as they travel between the page and the server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from space.files import uploaded
from space.limits import MAX_FILES
from space.models.inference import Box, Choice
from zoo import Faces
from zoo.geometry.skeletons import Skeleton
from zoo.jobs.review import sureness

Json = dict[str, Any]
Point = tuple[float, float, float]  # x, y and score


class Upload(BaseModel):
    path: Annotated[str, AfterValidator(uploaded)]
    name: str  # as the visitor knows it


Uploads = Annotated[list[Upload], Field(max_length=MAX_FILES)]
Model = str | Upload  # a shipped one's name, or a zip


class Head(BaseModel):
    box: Box
    points: list[Point | None]  # None where it has no such point
    own: list[int] = []  # the points that the visitor placed or accepted
    score: float = 1
    sureness: float = 1
    kind: str | None = None
    angles: tuple[float, float, float] | None = None
    angle_score: float | None = None
    rotation: list[list[float]] | None = None
    track: int | None = None

    @classmethod
    def each(cls, faces: Faces, tracks: Sequence[int] | None = None) -> list[Self]:
        marks, heads = np.dstack([faces.points, faces.scores]), []
        optional = {
            "kind": faces.kinds,
            "angles": faces.angles,
            "angle_score": faces.angle_scores,
            "rotation": faces.rotations,
            "track": None if tracks is None else np.array(tracks),
            "score": faces.box_scores,
            "sureness": sureness(faces) if len(faces) else None,
        }
        known = {key: values.tolist() for key, values in optional.items() if values is not None}
        for row, box in enumerate(faces.boxes.tolist()):
            points = [mark.tolist() if np.isfinite(mark).all() and mark[2] else None for mark in marks[row]]
            heads.append(cls(box=box, points=points, **{key: values[row] for key, values in known.items()}))
        return heads


def to_faces(
    heads: Sequence[Head], names: Sequence[str], skeleton: Skeleton | None, kinds: bool = False, scored: bool = False
) -> Faces:
    """With `kinds`, and with angles that are `scored`, even if there is no head: a table's columns follow from that."""
    marks = [[point or (np.nan, np.nan, 0) for point in head.points] for head in heads]
    posed = any(head.angles for head in heads)
    return Faces(
        [head.box for head in heads],
        [[mark[:2] for mark in face] for face in marks],
        names,
        [[mark[2] for mark in face] for face in marks],
        angles=[head.angles or (np.nan,) * 3 for head in heads] if posed else None,
        box_scores=[head.score for head in heads],
        kinds=[head.kind or "other" for head in heads] if kinds else None,
        angle_scores=np.array([head.angle_score for head in heads], float) if scored else None,
        skeleton=skeleton or None,
    )


def chosen(model: Model) -> Choice:
    return Choice(model) if isinstance(model, str) else Choice(model.path, is_own=True)


def as_download(path: str, name: str | None = None) -> Json:
    """An offer, which the page fetches and keeps."""
    return {"offer": path, "name": name or Path(path).name}
