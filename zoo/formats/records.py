"""The faces of one photo or video frame, with where they are from: what every format reads and writes."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.text import composed
from zoo.geometry.boxes import boxes_at
from zoo.media.frame import moment
from zoo.media.images import load_image
from zoo.media.video import frames
from zoo.visibility import OCCLUDED

ROOM = 1.6  # a made-up box, in widths of the points that it holds


class Record(NamedTuple):
    file: str
    faces: Faces
    frame: int | None = None
    time: float | None = None
    tracks: tuple[int, ...] | None = None  # one for each face
    error: str | None = None
    chosen: bool = False  # to be corrected, so that even a frame without a face is exported

    def placed(self) -> Faces:
        """Its faces, which are told their frame, time and tracks."""
        faces = self.faces
        faces.frame, faces.time = self.frame, self.time
        faces.tracks = None if self.tracks is None else np.array(self.tracks, int)
        return faces

    def only(self, rows: Sequence[int]) -> "Record":
        return self._replace(
            faces=self.faces[list(rows)], tracks=self.tracks and tuple(self.tracks[row] for row in rows)
        )


def clock(record: Record) -> float:
    """Its time, or a stand-in that is never written down."""
    return moment(record.frame or 0, record.time)


def no_faces(names: Sequence[str]) -> Faces:
    return Faces([], [], names)


def box_around(points: np.ndarray) -> np.ndarray:
    """A made-up square (4,) for a face that has only `points` (K, 2), some of which may be NaN."""
    low, high = np.nanmin(points, 0), np.nanmax(points, 0)
    return boxes_at((low + high) / 2, np.maximum(8, ROOM * (high - low).max()))


def labelled_faces(
    points: Sequence[np.ndarray],
    names: Sequence[str],
    boxes: Sequence[np.ndarray | None] = (),
    hidden: Sequence[np.ndarray] = (),
) -> Faces:
    """Faces from labels (K, 2), with masks (K,) of those marked `hidden`, placed or not.

    A face with no labelled point is left out, and one with no box gets a square.
    """
    kept, frames, scores = [], [], []
    for face, box, unseen in zip_longest(points, boxes, hidden):
        labelled = np.isfinite(face).all(1)
        if labelled.any():
            kept.append(np.where(labelled[:, None], face, np.nan))
            scores.append(np.where(unseen, OCCLUDED, labelled))
            frames.append(box_around(face) if box is None or not (box[2:] > box[:2]).all() else box)
    return Faces(frames, kept, list(map(composed, names)), scores)


def by_picture(records: Iterable[Record]) -> Iterator[Record]:
    """Labels with one record for each picture, in which a face that was listed twice comes once."""
    groups = defaultdict[object, list[Record]](list)
    for record in records:
        groups[os.path.abspath(record.file), record.frame, *record.faces.names].append(record)
    for first, *others in groups.values():
        if others:
            unique = {face.points.tobytes(): face for record in (first, *others) for face in record.faces}.values()
            boxes, points, scores = (
                [getattr(face, key)[0] for face in unique] for key in ("boxes", "points", "scores")
            )
            first = first._replace(faces=Faces(boxes, points, first.faces.names, scores))
        yield first


def with_images(records: Iterable[Record]) -> Iterator[tuple[Record, Image.Image]]:
    """Each record with its picture. A video is decoded once for a run of its frames, and never by seeking."""
    for file, group in groupby(records, key=lambda record: record.file):
        video, frame = None, None
        for record in group:
            if record.frame is None:
                yield record, load_image(file)
                continue
            if video is None or frame is None or frame.index > record.frame:
                video, frame = frames(file), None
            while frame is None or frame.index < record.frame:
                if (frame := next(video, None)) is None:
                    raise InputError(f"{file}: it has no frame {record.frame}")
            if frame.index > record.frame:
                raise InputError(f"{file}: its frame {record.frame} is damaged")
            yield record, frame.image()
