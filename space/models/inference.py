"""All that a model is asked. A backbone runs on the GPU, once for each picture; a small model needs none."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from spaces.config import Config
from tqdm.auto import tqdm

from space.limits import length_of
from space.models import gpu, own, shipped
from space.models.memo import Memo
from zoo import Faces, InputError
from zoo.fitting.report import Report
from zoo.formats.records import Record, no_faces
from zoo.jobs.stream import annotate_files
from zoo.media.images import load_image
from zoo.pipeline.base import Pipeline

Box = tuple[float, float, float, float]

# Seconds on the GPU, decoding included.
PER_PHOTO, PER_FRAME, PER_EMBEDDING, FIT, PER_LABELLED, OWN_BACKBONE = 0.4, 0.06, 2, 20, 0.25, 3


class Choice(NamedTuple):
    """A model in a form that can cross to the GPU's process."""

    name: str  # of a shipped one, or the path of a visitor's zip
    is_own: bool = False

    def load(self) -> Pipeline:
        return own.load(self.name) if self.is_own else shipped.load(self.name)

    def outside_gpu(self) -> Pipeline:
        """To ask what it is, without touching CUDA. The shipped ones were loaded at the start, where that is safe."""
        return own.load(self.name, "cpu") if self.is_own and Config.zero_gpu else self.load()


class Job(NamedTuple):
    file: str
    boxes: tuple[tuple[int, Box], ...] | None = None  # each with its frame, which is 0 in a photo; or None to search
    video: bool = False  # otherwise a file with several frames gives its first

    def boxes_in(self, frame: int) -> list[Box] | None:
        return None if self.boxes is None else [box for at, box in self.boxes if at == frame]


class Embedded(NamedTuple):
    boxes: np.ndarray  # (N, 4)
    vectors: np.ndarray  # (N, C, H, W)


class Fitted(NamedTuple):
    archive: bytes  # the model's zip
    report: Report | None  # from the models that give one


RECORDS = Memo[tuple[Choice, Choice | None, Job], list[Record]](500)
EMBEDDINGS = Memo[tuple[Choice, Job], Embedded](64)
FITTED = Memo[str, Fitted](8)


def annotate(model: Choice, jobs: Sequence[Job], pose: Choice | None = None) -> list[list[Record]]:
    """Each job's records, which others share: they must not be changed."""

    def work(keys: list[tuple[Choice, Choice | None, Job]]) -> list[list[Record]]:
        new = [job for *_, job in keys]
        counts = [length_of(job.file).frames if job.video and not job.boxes else 1 for job in new]
        seconds = sum(PER_PHOTO + PER_FRAME * (count - 1) for count in counts)
        return _run([model, *filter(None, [pose])], seconds, _annotate, model, pose, new, sum(counts))

    return RECORDS.get([(model, pose, job) for job in jobs], work)


def embed(model: Choice, jobs: Sequence[Job]) -> list[Embedded]:
    def work(keys: list[tuple[Choice, Job]]) -> list[Embedded]:
        return _run([model], PER_EMBEDDING * len(keys), _embed, model, [job for _, job in keys])

    return EMBEDDINGS.get([(model, job) for job in jobs], work)


def transfer(model: Choice, source: str, points: Any, target: str) -> Faces:
    return _run([model], 2 * PER_EMBEDDING, _transfer, model, source, points, target)


def fit(model: Choice, labelled: list[tuple[str, Faces]], key: str) -> Fitted:
    """Even a small model is fitted on the GPU, since an optimiser's step touches CUDA."""
    seconds = FIT + PER_LABELLED * sum(max(1, len(faces)) for _, faces in labelled)
    return FITTED.get([key], lambda _: [gpu.lend(seconds, _fit, model, labelled)])[0]


def _run[T](models: list[Choice], seconds: float, work: Callable[..., T], *arguments: Any) -> T:
    if all(model.outside_gpu().config.small for model in models):
        return work(*arguments)
    return gpu.lend(seconds + OWN_BACKBONE * models[0].is_own, work, *arguments)


def _annotate(choice: Choice, pose: Choice | None, jobs: list[Job], count: int) -> list[list[Record]]:
    found = defaultdict(list)
    records = _records(choice.load(), pose.load() if pose else None, jobs)
    for job, record in tqdm(records, "Finding heads", count, leave=False, disable=None):
        found[job].append(record)
    return [found[job] for job in jobs]


def _records(model: Pipeline, pose: Pipeline | None, jobs: list[Job]) -> Iterator[tuple[Job, Record]]:
    photos = [job for job in jobs if not job.video]
    results = model.annotate_many([job.file for job in photos], [job.boxes_in(0) for job in photos], "yield", pose=pose)
    for job, result in zip(photos, results, strict=True):
        if isinstance(result, InputError):
            yield job, Record(job.file, no_faces(model.names), error=str(result).removeprefix(f"{job.file}: "))
        else:
            yield job, Record(job.file, result)
    for job in (job for job in jobs if job.video):
        boxes = {job.file: {frame: np.array(job.boxes_in(frame)) for frame, _ in job.boxes}} if job.boxes else None
        yield from ((job, record) for record in annotate_files([job.file], model, pose, boxes=boxes))


def _embed(choice: Choice, jobs: list[Job]) -> list[Embedded]:
    model, results = choice.load(), []
    for job in jobs:
        photo = load_image(job.file)
        boxes = model.find(photo)[0] if job.boxes is None else np.array(job.boxes_in(0))
        results.append(Embedded(boxes, model.embed(photo, boxes)))
    return results


def _transfer(model: Choice, source: str, points: Any, target: str) -> Faces:
    return model.load().transfer(source, points, target)


def _fit(model: Choice, labelled: list[tuple[str, Faces]]) -> Fitted:
    with TemporaryDirectory() as scratch:
        (fitted := model.load().fit(labelled)).save_pretrained(folder := Path(scratch) / "model")
        archive = Path(shutil.make_archive(str(folder), "zip", folder))
        return Fitted(archive.read_bytes(), getattr(fitted, "report", None))
