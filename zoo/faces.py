"""The one result type, between every model and every output."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from zoo.columns import ANGLES, BOX, optional_columns, titles_for
from zoo.errors import InputError
from zoo.geometry.rotations import to_matrices
from zoo.geometry.skeletons import Skeleton, skeleton_of
from zoo.media import notebook
from zoo.media.drawing import add_legend, draw_faces, region_around, zoomed
from zoo.media.images import ImageInput, load_image
from zoo.media.source import Source

if TYPE_CHECKING:
    import pandas as pd

MAX_COORDINATE = 1e7
KINDS = ("person", "mammal", "bird", "other")
PER_FACE = ("boxes", "box_scores", "points", "scores", "angles", "angle_scores", "kinds", "tracks")


class Faces:
    """The N faces of one image, each with the same K named points, in pixels of the upright image.

    boxes (N, 4): x0, y0, x1, y1. points (N, K, 2): NaN where not labelled. names: K strings.
    scores (N, K) and box_scores (N,): 0 to 1. angles (N, 3): yaw, pitch and roll in degrees, or None.
    kinds (N,): "person", "mammal", "bird" or "other"; None from a model that cannot tell.
    angle_scores (N,): 0 to 1, and low where the pose is doubtful; None from a model that cannot tell.
    skeleton: the pairs of point indices that a drawing joins; by default, those of a face among the names.
    In a video: frame, counted from 0; time, in seconds, unless the file stores none; and tracks (N,), each head's id.
    """

    source = Source()  # a model tells its results where they came from

    def __init__(
        self,
        boxes: ArrayLike,
        points: ArrayLike,
        names: Sequence[str],
        scores: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        box_scores: ArrayLike | None = None,
        kinds: Sequence[str] | np.ndarray | None = None,
        angle_scores: ArrayLike | None = None,
        *,
        skeleton: Iterable[Sequence[int]] | None = None,
        frame: int | None = None,
        time: float | None = None,
        tracks: ArrayLike | None = None,
    ) -> None:
        self.boxes, self.names = as_boxes(boxes), [str(name) for name in names]
        if len(set(self.names)) < len(self.names):
            raise InputError(f"point names must differ from each other, got {self.names}")
        count = len(self.boxes)
        self.points = as_array(points, "points", count, len(self.names), 2)
        labelled = np.isfinite(self.points).all(-1)
        self.scores = as_array(labelled if scores is None else scores, "scores", count, len(self.names))
        self.angles = None if angles is None else as_array(angles, "angles", count, 3)
        self.angle_scores = None if angle_scores is None else as_array(angle_scores, "angle_scores", count)
        self.box_scores = as_array(np.ones(count) if box_scores is None else box_scores, "box_scores", count)
        self.kinds = None if kinds is None else np.array(kinds, dtype=object)
        if self.kinds is not None and (self.kinds.shape != (count,) or not set(self.kinds) <= set(KINDS)):
            raise InputError(f"kinds must be {count} of {', '.join(KINDS)}, got {kinds!r:.60}")
        self.skeleton, self.frame, self.time = skeleton, frame, time
        self.tracks = None if tracks is None else as_array(tracks, "tracks", count).astype(int)

    @property
    def skeleton(self) -> Skeleton:
        return skeleton_of(self.names) if self._skeleton is None else self._skeleton

    @skeleton.setter
    def skeleton(self, pairs: Iterable[Sequence[int]] | None) -> None:
        self._skeleton: Skeleton | None = None
        if pairs is not None:
            ends = as_array(list(pairs), "skeleton", -1, 2)
            if not np.isin(ends, range(len(self.names))).all():
                raise InputError(f"a skeleton joins points by their indices, from 0 to {len(self.names) - 1}")
            self._skeleton = tuple(map(tuple, ends.astype(int).tolist()))

    @property
    def rotations(self) -> np.ndarray | None:
        """The angles as matrices (N, 3, 3), from a head's axes to the camera's."""
        return None if self.angles is None else to_matrices(self.angles)

    def __len__(self) -> int:
        return len(self.boxes)

    def __iter__(self) -> Iterator["Faces"]:
        return (Face(self[row], row) for row in range(len(self)))

    @overload
    def __getitem__(self, index: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: int | np.integer | slice | list[int] | np.ndarray) -> "Faces": ...

    def __getitem__(self, index: Any) -> "Faces | np.ndarray":
        """The faces at an index, a slice, a list of indices or a mask; or for a name, that point (N, 2) of each."""
        if isinstance(index, str):
            if index not in self.names:
                raise InputError(f"no point is named {index!r}; these faces have {', '.join(self.names) or 'none'}")
            return self.points[:, self.names.index(index)]
        rows = np.atleast_1d(np.arange(len(self))[index])
        fields = {field: values[rows] for field in PER_FACE if (values := getattr(self, field)) is not None}
        return self._with(names=list(self.names), **fields)

    def _with(self, **fields: Any) -> "Faces":
        faces = copy.copy(self)
        vars(faces).update(fields)
        return faces

    def __repr__(self) -> str:
        return f"Faces({len(self)} × {self.names})"

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        if picture := self.source.picture(self.frame, self.time):
            ids = range(len(self)) if self.tracks is None and len(self) > 1 else None
            legend = len(self.names) <= notebook.MOST_POINTS
            picture = self.draw(picture, ids, legend=legend, scale=notebook.SIDE / max(picture.size))
        return notebook.as_html(self._table(), self.names, picture)

    @property
    def optional_columns(self) -> list[str]:
        """Those of the table's columns that not every model gives, and these faces have."""
        return optional_columns(self.angle_scores is not None, self.kinds is not None)

    def to_pandas(self) -> "pd.DataFrame":
        """One row per face, with the CSV's columns."""
        import pandas as pd

        return pd.DataFrame(self._table())

    def _table(self) -> dict[str, np.ndarray]:
        """Each of the CSV's columns (N,), with NaN where it is blank."""
        count, titles = len(self), titles_for(self.names, self.optional_columns)
        marks = np.dstack([self.points, self.scores]).reshape(count, 3 * len(self.names))
        known: dict[str, Any] = {
            **{"file": self.source.file, "frame": self.frame, "time": self.time, "status": "ok"},
            **{"face": np.arange(count), "track": self.tracks, "kind": self.kinds},
            **{"box_score": self.box_scores, "angle_score": self.angle_scores},
            **dict(zip(BOX, self.boxes.T, strict=True)),
            **dict(zip(ANGLES, () if self.angles is None else self.angles.T, strict=False)),
            **dict(zip(titles[len(titles) - marks.shape[1] :], marks.T, strict=True)),
        }
        return {title: np.full(count, np.nan if known.get(title) is None else known[title]) for title in titles}

    def draw(
        self,
        image: ImageInput,
        ids: Sequence[int] | None = None,
        *,
        names: bool = False,
        legend: bool = False,
        lines: bool = True,
        boxes: bool = True,
        axes: bool = True,
        crop: bool = False,
        scale: float = 1.0,
        font: str | PathLike[str] | None = None,
    ) -> Image.Image:
        """A copy of `image` with the faces drawn on it.

        Args:
            image: The one that the faces are of.
            ids: A number to put by each head. By default, their tracks.
            names: Write each point's name beside its head.
            legend: Add a key on the right, which makes the picture wider.
            lines: Join the points of `skeleton` that are seen.
            boxes: Outline each head.
            axes: Show each head's angles, at a corner of its box.
            crop: Show only the part of the picture around the heads.
            scale: Resize the picture first, so that marks and text stay sharp on a small photo.
            font: A TrueType file, for names in other scripts than Latin.
        """
        if not 0 < scale < np.inf:
            raise InputError(f"scale must be above 0, got {scale}")
        picture, frames, points = load_image(image), self.boxes, self.points
        if crop or scale != 1:
            region = region_around(frames, picture.size) if crop and self else np.array([0, 0, *picture.size])
            picture, frames, points = zoomed(picture, region, scale, frames, points)
        angles, font = self.angles if axes else None, None if font is None else fspath(font)
        picture = draw_faces(
            picture,
            frames,
            points,
            self.scores,
            angles,
            self.tracks.tolist() if ids is None and self.tracks is not None else ids,
            skeleton=self.skeleton if lines else (),
            names=self.names if names else (),
            outlined=boxes,
            font=font,
        )
        posed = angles is not None and bool(np.isfinite(angles).any())
        return add_legend(picture, self.names, points, self.scores, posed, font) if legend else picture


@Mapping.register
class Face(Faces):
    """What iterating gives: `Faces` of one, which is also its row of the table, as `pd.DataFrame(faces)` needs."""

    def __init__(self, face: Faces, number: int) -> None:
        vars(self).update(vars(face))
        self._number = number

    def keys(self) -> Iterable[str]:
        return titles_for(self.names, self.optional_columns)

    def __getitem__(self, index: Any) -> Any:
        return self._row[index] if isinstance(index, str) and index in self.keys() else super().__getitem__(index)

    @cached_property
    def _row(self) -> dict[str, Any]:
        return {title: cells.item() for title, cells in self._table().items()} | {"face": self._number}


def numbered(count: int) -> list[str]:
    """Names for points that have none."""
    return [f"p{index}" for index in range(count)]


def side_partners(names: Sequence[str]) -> dict[int, int]:
    """By index, the points whose names differ only in left and right."""
    other, lower = {"left": "right", "right": "left"}, [name.lower() for name in names]
    swapped = [re.sub("left|right", lambda side: other[side[0]], name) for name in lower]
    return {index: lower.index(name) for index, name in enumerate(swapped) if name in lower and name != lower[index]}


def as_array(values: ArrayLike, what: str, *shape: int) -> np.ndarray:
    """`values` as floats of `shape`, whose first length may be -1 for any."""
    wanted = str(shape).replace("-1", "N")
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers of shape {wanted}") from None
    if shape[0] == -1:
        shape = (len(array) if array.ndim else 1, *shape[1:])
    if array.size == 0 and 0 in shape:
        return array.reshape(shape)
    if array.shape != shape:
        raise InputError(f"{what} must have shape {wanted}, got {array.shape}")
    return array


def as_boxes(values: ArrayLike) -> np.ndarray:
    """Checked boxes (N, 4)."""
    boxes = as_array(values, "boxes", -1, 4)
    for bad, cause in (
        (~(np.abs(boxes) < MAX_COORDINATE), f"has a value that is NaN, infinite or past {MAX_COORDINATE:,.0f}"),
        (boxes[:, 2:] <= boxes[:, :2], "has no area: a box is [x0, y0, x1, y1] with x0 < x1 and y0 < y1"),
    ):
        if bad.any():
            raise InputError(f"the box {boxes[bad.any(1)][0].tolist()} {cause}")
    return boxes
