"""A video's frames through a model, with tracks, in constant memory, and from wherever an earlier run stopped."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image
from pydantic import BaseModel

from zoo.detection.following import Follower, Seed
from zoo.detection.sightings import Sighting
from zoo.detection.tracks import Tracker
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.records import Record, no_faces
from zoo.geometry.boxes import sides, to_photo
from zoo.media import video
from zoo.media.frame import Frame
from zoo.media.images import URL
from zoo.media.scenes import Shot, shots
from zoo.media.source import Source
from zoo.pipeline.photos import Photo
from zoo.pipeline.smoothing import smoothed
from zoo.visibility import VISIBLE

BOXED = 8  # decoded frames with given boxes, in one call of the model
EDGES = np.array([[-1, 0], [0, -1], [1, 0], [0, 1]])


class DamageError(InputError):
    """A fault of the file, as against the request."""


class FacesOf(Protocol):
    def __call__(self, heads: Sequence[Sighting], size: tuple[int, int], /) -> Faces: ...


class Following(NamedTuple):
    """What a model gives that can follow heads by their landmarks."""

    follower: Follower
    to_faces: FacesOf


class Key(BaseModel):
    """The last key frame, and what came before it."""

    frame: int
    seeds: list[Seed]
    tracker: Tracker


class Progress(BaseModel):
    """How far a video has come: all that it needs to go on from there, with the results that it would have had."""

    frame: int = 0  # the next
    tracker: Tracker = Tracker()
    key: Key | None = None  # where heads are followed, the work begins again here


class Result(NamedTuple):
    shot: Shot
    faces: Faces | InputError
    seeds: list[Seed] | None = None  # of a key frame


class Task(NamedTuple):
    """What is asked of each picture."""

    model: Any  # a `Pipeline`
    pose: Any = None  # likewise
    only: Collection[str] = ()  # heads of other kinds are dropped, before they are tracked
    every_frame: bool = False  # search each, even with a model that can follow heads

    def record(self, file: str, result: Faces | InputError) -> Record:
        if isinstance(result, InputError):
            return Record(file, no_faces(self.model.names), error=str(result).removeprefix(f"{file}: "))
        if self.only and len(result):
            if result.kinds is None:
                raise InputError("only some kinds were asked for, but this model does not tell the kinds of heads")
            result = result[np.isin(result.kinds, list(self.only))]
        return Record(file, result)


def annotate_frames(
    file: str, frames: Iterable[Frame], task: Task, progress: Progress, boxes: Mapping[int, np.ndarray] | None = None
) -> Iterator[Record]:
    """A record for each of `frames`, with `progress` kept just past it. Damage raises after the last good one.

    With `boxes` (N, 4) for each frame, no head is searched for.
    """
    failures, key = list[InputError](), progress.key
    pending = shots(_until_failure(frames, failures), key.frame if key else progress.frame)
    if key:
        progress.tracker = key.tracker.model_copy()
    if boxes is None and not task.every_frame and (following := task.model.following):
        results = _followed(pending, task, following, key.seeds if key else [])
    else:
        results = _searched(pending, task) if boxes is None else _in_boxes(pending, task, boxes)
    for shot, result, seeds in results:
        index, tracker, record = shot.frame.index, progress.tracker, task.record(file, result)
        if seeds is not None:
            progress.key = Key(frame=index, seeds=seeds, tracker=tracker.model_copy())
        if shot.cut:
            tracker.cut()
        tracks = tracker.follow(record.faces.boxes, shot.moment, shot.looks(_marks(record.faces)), record.faces.kinds)
        if index >= progress.frame:
            progress.frame = index + 1
            yield record._replace(frame=index, time=shot.frame.time, tracks=tracks)
    for failure in failures:
        raise DamageError(failure)


def video_file(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError("annotate_video takes a file's path; for frames that you have decoded, use annotate_many")
    if not os.path.exists(file := os.fspath(path)):
        if URL.match(file):
            raise InputError(f"{file}: zoo opens no URLs; download the video, and give its path")
        raise InputError(f"{file}: No such file or directory")
    return file


def annotate_video(file: str, task: Task, smooth: float | None) -> Iterator[Faces]:
    failures, source = list[InputError](), Source(file)
    records = _until_failure(annotate_frames(file, video.frames(file), task, Progress()), failures)
    for record in smoothed(records, smooth) if smooth else records:
        if record.error:
            raise InputError(f"{file}, frame {record.frame}: {record.error}")
        record.faces.source = source
        yield record.placed()
    for failure in failures:
        raise failure


def _marks(faces: Faces) -> list[np.ndarray]:
    """Points (K, 2) on each head: those that are seen, or else the middles of its box's edges."""
    return [
        points[seen] if seen.sum() > 2 else to_photo(EDGES, box)
        for points, seen, box in zip(faces.points, faces.scores >= VISIBLE, faces.boxes, strict=True)
    ]


def _until_failure[T](items: Iterable[T], failures: list[InputError]) -> Iterator[T]:
    try:
        yield from items
    except InputError as error:  # kept for later, so that the frames before it get their results
        failures.append(error)


def _followed(pending: Iterator[Shot], task: Task, following: Following, start: list[Seed]) -> Iterator[Result]:
    skeleton = task.model.skeleton
    for shot, heads, seeds in following.follower(pending, start):
        faces = following.to_faces(heads, shot.frame.size)
        if len(faces) > 1:
            faces = faces[np.argsort(-sides(faces.boxes), kind="stable")]
        faces.skeleton = skeleton
        if task.pose:
            (posed,) = task.pose.read([Photo(shot.frame.image(), faces.boxes)])
            faces.angles, faces.angle_scores = posed.angles, posed.angle_scores
        yield Result(shot, faces, seeds)


def _searched(pending: Iterator[Shot], task: Task) -> Iterator[Result]:
    begun = deque[Shot]()

    def images() -> Iterator[Image.Image]:
        for shot in pending:
            begun.append(shot)
            yield shot.frame.image()

    for faces in task.model.annotate_many(images(), errors="yield", pose=task.pose):
        yield Result(begun.popleft(), faces)


def _in_boxes(pending: Iterator[Shot], task: Task, boxes: Mapping[int, np.ndarray]) -> Iterator[Result]:
    while some := list(islice(pending, BOXED)):
        images, given = [shot.frame.image() for shot in some], [boxes[shot.frame.index] for shot in some]
        yield from map(Result, some, task.model.annotate_many(images, given, errors="yield", pose=task.pose))
