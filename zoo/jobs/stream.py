"""Photos and videos through a model, one record at a time, in constant memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np

from zoo.detection.tracks import Tracker
from zoo.errors import InputError
from zoo.formats.records import Record
from zoo.media.video import Frame, frames, is_video
from zoo.pipeline.base import Pipeline
from zoo.pipeline.video import DamageError, Progress, Task, annotate_frames

Boxes = Mapping[str, Mapping[int, np.ndarray]]  # (N, 4) by file and frame; a photo is frame 0

PHOTOS = 2048  # names in one call of the model


class Position(Progress):
    """How far a stream has come: the file, and the progress within it."""

    file: int = 0

    def next_file(self) -> None:
        self.file, self.frame, self.tracker, self.key = self.file + 1, 0, Tracker(), None


def annotate_files(
    files: Sequence[str],
    model: Pipeline,
    pose: Pipeline | None = None,
    position: Position | None = None,
    boxes: Boxes | None = None,
    only: Collection[str] = (),
    every_frame: bool = False,
) -> Iterator[Record]:
    """A record for each photo, frame and unreadable file. `position` is kept just past the one last yielded.

    With `boxes`, no head is searched for, and frames that have no entry get no record. The rest is as in `Task`.
    """
    position, task = position or Position(), Task(model, pose, only, every_frame)
    while position.file < len(files):
        photos = list(takewhile(lambda file: not is_video(file), files[position.file : position.file + PHOTOS]))
        if not photos:
            file = files[position.file]
            yield from _video(file, task, position, boxes[file] if boxes else None)
            continue
        given = [boxes[file].get(0, np.empty((0, 4))) for file in photos] if boxes else None
        for file, result in zip(photos, model.annotate_many(photos, given, errors="yield", pose=pose), strict=True):
            position.file += 1
            yield task.record(file, result)


def _video(file: str, task: Task, position: Position, boxes: Mapping[int, np.ndarray] | None) -> Iterator[Record]:
    try:
        yield from annotate_frames(file, frames(file) if boxes is None else _listed(file, boxes), task, position, boxes)
    except DamageError as error:
        position.next_file()
        yield task.record(file, error)
    else:
        position.next_file()


def _listed(file: str, indices: Collection[int]) -> Iterator[Frame]:
    left = set(indices)
    for frame in frames(file):
        if frame.index in left:
            left.remove(frame.index)
            yield frame
            if not left:
                return
    raise InputError(f"{file}: it has no frame {min(left)}, for which boxes were given")
