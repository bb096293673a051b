"""Points moved from one photo to another, from embeddings that are kept: a click needs no GPU."""

from functools import cache, lru_cache
from typing import Annotated, cast

import numpy as np
from PIL import Image
from pydantic import Field

from space.calls.heads import Search
from space.calls.messages import Head, Json, Model, chosen
from space.limits import MAX_NAMES
from space.models import inference
from space.models.inference import Box, Embedded
from zoo import Faces
from zoo.faces import numbered
from zoo.geometry.boxes import reach, squares, to_crop, to_photo
from zoo.geometry.crops import crop
from zoo.media.drawing import contact_sheet, data_uri
from zoo.media.images import image_size, load_image
from zoo.media.overlays import heat_colours, overlay, part_colours
from zoo.pipeline.embedding import EmbeddingPipeline
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.engines import Engine, Placement
from zoo.store.configs import MatcherConfig

FACE_SIDE = 256
_size = lru_cache(maxsize=64)(image_size)


def match_points(
    model: Model,
    source: Search,
    target: Search,
    points: Annotated[list[tuple[float, float]], Field(max_length=MAX_NAMES)],
    shown: int = -1,
) -> Json:
    """Both photos' heads, each with the points that lie on it; and pictures of the embedding, for the `shown` point."""
    choice, jobs = chosen(model), [*source.jobs(), *target.jobs()]
    kept = dict(zip(jobs, inference.embed(choice, jobs), strict=True))
    here, there = (_joined([kept[job] for job in search.jobs()]) for search in (source, target))
    clicks, names = np.reshape(points, (-1, 2)), numbered(len(points))
    gaps = reach(clicks, here.boxes)
    on_head = (gaps <= 1) & (gaps == gaps.min(0, initial=np.inf))  # (heads, points)
    answer: Json = {"source": _heads(Faces(here.boxes, np.tile(clicks, (len(gaps), 1, 1)), names, on_head))}
    found, scores = np.full((len(there.boxes), len(names), 2), np.nan), np.zeros((len(there.boxes), len(names)))
    head, heat = 0, []
    if on_head.any() and len(there.boxes):
        owners, placed = on_head.argmax(0), on_head.any(0)
        queries = _descriptors(here, owners, clicks)
        places, scores, cosines = _match(there.vectors, queries)
        found = to_photo(places, there.boxes)
        scores = scores * placed * ((found >= -0.5) & (found <= np.array(_size(target.file.path)) - 0.5)).all(-1)
        if placed[last := min(shown, len(names) - 1)]:
            head = owners[last]
            heat = [_match(here.vectors[[head]], queries[[last]])[2][0, 0], cosines[0, last]]
    answer["target"] = _heads(Faces(there.boxes, found, names, scores))
    if len(here.boxes) and len(there.boxes):
        pair = [_face(source.file.path, tuple(here.boxes[head])), _face(target.file.path, tuple(there.boxes[0]))]
        vectors = np.array([here.vectors[head], there.vectors[0]])
        answer["views"] = _views(cast(EmbeddingPipeline, choice.outside_gpu()), pair, vectors, heat)
    return answer


def _joined(parts: list[Embedded]) -> Embedded:
    return Embedded(*map(np.concatenate, zip(*parts, strict=True)))


def _heads(faces: Faces) -> list[Json]:
    return [head.model_dump() for head in Head.each(faces)]


@cache
def _matcher(channels: int, cells: int) -> Engine:
    config = MatcherConfig(cells=cells, channels=channels)
    return Placement("cpu").engine(Blueprint("zoo.models.matcher:Matcher", config, {}))


def _descriptors(heads: Embedded, owners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(K, C) for `points` (K, 2), each from the head that `owners` (K,) gives it."""
    descriptors = np.empty((len(points), heads.vectors.shape[1]), "f4")
    for head in set(owners.tolist()):
        places = to_crop(points[owners == head], heads.boxes[head]).clip(-1, 1).astype("f4")
        vectors = [heads.vectors[head].transpose(1, 2, 0)]
        descriptors[owners == head] = _matcher(*heads.vectors.shape[1:3]).run("describe", vectors, places)[0][0]
    return descriptors


def _match(vectors: np.ndarray, queries: np.ndarray) -> list[np.ndarray]:
    """In `vectors` (N, C, H, W), the places (N, K, 2), scores and cosines (N, K, H, W) of `queries` (K, C)."""
    return _matcher(*vectors.shape[1:3]).run("match", list(vectors.transpose(0, 2, 3, 1)), queries)


@lru_cache(maxsize=32)  # every click needs both again
def _face(file: str, box: Box) -> Image.Image:
    return Image.fromarray(crop(load_image(file), squares(np.array(box)), FACE_SIDE))


def _views(model: EmbeddingPipeline, pair: list[Image.Image], vectors: np.ndarray, heat: list[np.ndarray]) -> Json:
    layers = {
        "heat": [heat_colours(cosines) for cosines in heat],
        "parts": [part_colours(numbers) for numbers in model.parts(vectors)],
        "colours": [np.insert(picture, 3, 190, axis=-1) for picture in model.colours(vectors)],
    }
    return {
        name: data_uri(contact_sheet(list(map(overlay, pair, colours)), columns=2))
        for name, colours in layers.items()
        if colours
    }
