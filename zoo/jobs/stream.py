"""Photos and videos through a model, one record at a time, in constant memory."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, takewhile

import numpy as np
from PIL import Image
from pydantic import BaseModel

from zoo.detection.tracks import Tracker
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.records import Record, no_faces
from zoo.media.video import Frame, frames, is_video
from zoo.pipeline.base import Pipeline

Boxes = Mapping[str, Mapping[int, np.ndarray]]  # (N, 4) by file and frame; a photo is frame 0

PACE = 25  # frames a second, for following, smoothing and playing a video that stores no times
PHOTOS, FRAMES = 2048, 8  # in one call of the model: of photos' names, and of decoded frames with given boxes


class Position(BaseModel):
    """How far a stream has come: all that it needs to go on from there."""

    file: int = 0
    frame: int = 0
    tracker: Tracker = Tracker()


def clock(record: Record) -> float:
    """Its time, or a stand-in that is never written down."""
    return (record.frame or 0) / PACE if record.time is None else record.time


def annotate_files(
    files: Sequence[str],
    model: Pipeline,
    pose: Pipeline | None = None,
    position: Position | None = None,
    boxes: Boxes | None = None,
    only: Collection[str] = (),
) -> Iterator[Record]:
    """A record for each photo, frame and unreadable file. `position` is kept just past the one last yielded.

    With `boxes`, no head is searched for, and frames that have no entry get no record. With `only`, the heads of
    other kinds are dropped before they are tracked.
    """
    position = position or Position()
    while position.file < len(files):
        photos = list(takewhile(lambda file: not is_video(file), files[position.file : position.file + PHOTOS]))
        if not photos:
            file = files[position.file]
            yield from _video(file, model, pose, position, boxes[file] if boxes else None, only)
            continue
        given = [boxes[file].get(0, np.empty((0, 4))) for file in photos] if boxes else None
        for file, result in zip(photos, model.annotate_many(photos, given, errors="yield", pose=pose), strict=True):
            position.file += 1
            yield _record(file, result, model, only)


def _video(
    file: str,
    model: Pipeline,
    pose: Pipeline | None,
    position: Position,
    boxes: Mapping[int, np.ndarray] | None,
    only: Collection[str],
) -> Iterator[Record]:
    stamps, failures = deque[tuple[int, float | None]](), list[InputError]()

    def images(first: int) -> Iterator[Image.Image]:
        try:
            for frame in frames(file) if boxes is None else _listed(file, boxes):
                if frame.index >= first:
                    image = frame.image()
                    stamps.append((frame.index, frame.time))
                    yield image
        except InputError as error:  # kept for later, so that the frames before it get their rows
            failures.append(error)

    def results(pictures: Iterator[Image.Image]) -> Iterator[Faces | InputError]:
        if boxes is None:
            yield from model.annotate_many(pictures, errors="yield", pose=pose)
        while boxes and (some := list(islice(pictures, FRAMES))):
            yield from model.annotate_many(some, [boxes[index] for index, _ in stamps], errors="yield", pose=pose)

    for result in results(images(position.frame)):
        index, time = stamps.popleft()
        position.frame = index + 1
        record = _record(file, result, model, only)._replace(frame=index, time=time)
        yield record._replace(tracks=position.tracker.follow(record.faces.boxes, clock(record)))
    position.file, position.frame, position.tracker = position.file + 1, 0, Tracker()
    for failure in failures:
        yield _record(file, failure, model, only)


def _listed(file: str, indices: Collection[int]) -> Iterator[Frame]:
    left = set(indices)
    for frame in frames(file):
        if frame.index in left:
            left.remove(frame.index)
            yield frame
            if not left:
                return
    raise InputError(f"{file}: it has no frame {min(left)}, for which boxes were given")


def _record(file: str, result: Faces | InputError, model: Pipeline, only: Collection[str]) -> Record:
    if isinstance(result, InputError):
        return Record(file, no_faces(model.names), error=str(result).removeprefix(f"{file}: "))
    if only and len(result):
        if result.kinds is None:
            raise InputError(
                "--only needs each head's kind, which this model gives only for heads that it finds itself"
            )
        result = result[np.isin(result.kinds, list(only))]
    return Record(file, result)
