"""Photos and videos through a model, one record at a time, in constant memory."""

from collections import deque
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from zoo.detection.tracks import Tracker
from zoo.errors import InputError
from zoo.formats.records import Record, no_faces
from zoo.media.images import ImageInput
from zoo.media.video import frames, is_video
from zoo.pipeline.base import Pipeline


class Position(BaseModel):
    """How far a stream has come: all that it needs to go on from there."""

    file: int = 0
    frame: int = 0
    tracker: Tracker = Tracker()


def annotate_files(
    files: Sequence[str], model: Pipeline, pose: Pipeline | None = None, position: Position | None = None
) -> Iterator[Record]:
    """A record for each photo, frame and unreadable file. `position` is kept just past the one last yielded."""
    position = position or Position()
    while position.file < len(files):
        if is_video(files[position.file]):
            yield from _video(files[position.file], model, pose, position)
            continue
        end = next((index for index in range(position.file, len(files)) if is_video(files[index])), len(files))
        photos = files[position.file : end]
        for file, result in zip(photos, model.annotate_many(photos, errors="yield", pose=pose), strict=True):
            position.file += 1
            yield _failed(file, result, model) if isinstance(result, InputError) else Record(file, result)


def _video(file: str, model: Pipeline, pose: Pipeline | None, position: Position) -> Iterator[Record]:
    stamps, failures = deque[tuple[int, float]](), list[InputError]()

    def images(first: int) -> Iterator[ImageInput]:
        try:
            for frame in frames(file):
                if frame.index >= first:
                    stamps.append((frame.index, frame.time))
                    yield frame.image()
        except InputError as error:  # kept for later, so that the frames before it get their rows
            failures.append(error)

    for faces in model.annotate_many(images(position.frame), pose=pose):
        index, time = stamps.popleft()
        position.frame = index + 1
        yield Record(file, faces, index, time, position.tracker.follow(faces.boxes, time))
    position.file, position.frame, position.tracker = position.file + 1, 0, Tracker()
    for failure in failures:
        yield _failed(file, failure, model)


def _failed(file: str, error: InputError, model: Pipeline) -> Record:
    return Record(file, no_faces(model.names), error=str(error).removeprefix(f"{file}: "))
