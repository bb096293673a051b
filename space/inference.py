"""The Space's models, and all work that may run on a GPU.

ZeroGPU lends one for each call of a `spaces.GPU` function, in another process: so models are loaded at the start,
and are passed by name. Elsewhere the decorator does nothing.
"""

import sys
from functools import cache
from typing import cast

import numpy as np
import spaces
from PIL import Image

import zoo
from zoo.formats.records import Record
from zoo.jobs.stream import annotate_files
from zoo.pipeline.base import Pipeline
from zoo.pipeline.embedding import EmbeddingPipeline
from zoo.registry import BEST_MODEL, DEFAULT_MODEL, SHIPPED

Head = tuple[Image.Image, np.ndarray]  # a photo, and a box in it


@cache
def load_model(name: str) -> Pipeline:
    if name not in zoo.list_models():  # visitors must not reach the server's folders or start downloads
        raise zoo.InputError("Choose one of the listed models.")
    return zoo.from_pretrained(SHIPPED / name)


def load_all() -> None:
    for name in usable_models():
        load_model(name)


@cache
def usable_models() -> list[str]:
    """The shipped models, without the best one where its backbone cannot be downloaded."""
    try:
        load_model(BEST_MODEL)
    except zoo.InputError as error:
        print(f"{BEST_MODEL} is left out: {error}", file=sys.stderr)
        return [name for name in zoo.list_models() if name != BEST_MODEL]
    return zoo.list_models()


def default_model() -> str:
    return BEST_MODEL if BEST_MODEL in usable_models() else DEFAULT_MODEL


@spaces.GPU(duration=15)
def annotate(name: str, photo: Image.Image) -> zoo.Faces:
    return load_model(name).annotate(photo)


@spaces.GPU(duration=60)
def annotate_all(name: str, pose: str | None, files: list[str]) -> list[Record]:
    return list(annotate_files(files, load_model(name), load_model(pose) if pose else None))


@spaces.GPU(duration=10)
def find(name: str, photo: Image.Image) -> np.ndarray:
    return load_model(name).find(photo)[0]


@spaces.GPU(duration=10)
def transfer(name: str, source: Image.Image, points: np.ndarray, target: Image.Image) -> zoo.Faces:
    return load_model(name).transfer(source, points, target)


@spaces.GPU(duration=10)
def face_maps(name: str, heads: list[Head], clicks: np.ndarray) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """For each head: its likeness to the last of `clicks` on the first head, if any; its parts; and its colours."""
    model, (source, source_box) = cast(EmbeddingPipeline, load_model(name)), heads[0]
    embeddings = np.concatenate([model.embed(image, box[None]) for image, box in heads])
    heat = [model.similarity(source, clicks[-1:], image, source_box, box)[0, 0] for image, box in heads if len(clicks)]
    return heat, model.parts(embeddings), model.colours(embeddings)
