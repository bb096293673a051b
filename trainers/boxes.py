"""A head box for every training image, whether or not its set came with one."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trainers.data import Photo, photos
from trainers.recipe import Recipe, Source
from trainers.teachers.cache import Teacher
from trainers.teachers.heads import HeadTemplate
from trainers.teachers.sightings import Sightings
from zoo.detection.search import HeadFinder
from zoo.errors import InputError
from zoo.fitting.augment import context_crop
from zoo.formats.imagefolder import Labels
from zoo.pipeline.spotting import SpottingPipeline
from zoo.registry import default_finder, from_pretrained
from zoo.runtime.engines import Placement

TEMPLATE_FACES = 60  # from each source with boxes
LEAST_CROPS = 20  # for clusters or a 3D shape to mean anything


class Crops(NamedTuple):
    crops: Tensor  # uint8 (N, S, S, 3), with context
    odds: np.ndarray  # (N,), each face's chance to be drawn
    names: list[str]  # of their files
    boxes: list[np.ndarray]  # in those


def sampling_odds(sources: Iterable[Source], counts: Iterable[int]) -> np.ndarray:
    """Each face's chance (N,) to be drawn, from how many each source has: they share its weight."""
    odds = np.concatenate([np.full(n, source.weight / n) for source, n in zip(sources, counts, strict=True)])
    return odds / odds.sum()


class BoxedPhotos:
    def __init__(self, recipe: Recipe, root: Path | None, device: torch.device) -> None:
        self.recipe, self.root, self.teacher = recipe, root, Teacher(recipe.teacher, device)

    def __call__(self, source: Source) -> Iterator[Photo]:
        """One `Photo` with a box for each head in `source`."""
        count = 0
        for photo in photos(source, self.root):
            for box in [photo.box] if photo.labels.box else self._make(photo, source):
                count += 1
                yield photo._replace(labels=Labels(box=box.tolist()))
        if count < 2:
            raise InputError(
                f"{source.path}: found {count} heads, too few to train on. Add photos, give boxes in a "
                'metadata.jsonl, or set unboxed = "whole" for this source if its images are cropped to the head'
            )

    def crops(self, crop_size: int, most: int | None = None, sources: Sequence[Source] = ()) -> Crops:
        """The heads of `sources`, by default the recipe's: all, or `most` of each, drawn at random."""
        sources = sources or self.recipe.sources
        crops, counts, names, boxes = list[np.ndarray](), list[int](), list[str](), list[np.ndarray]()
        for source in sources:
            for photo in islice(self(source), most):
                crops.append(context_crop(photo.image, photo.box, crop_size))
                names.append(PurePath(photo.name).name)
                boxes.append(photo.box)
            counts.append(len(crops) - sum(counts))
        if len(crops) < LEAST_CROPS:
            raise InputError(
                f"{len(crops)} images are too few for this method; give at least {LEAST_CROPS}, or better 500"
            )
        return Crops(torch.from_numpy(np.stack(crops)), sampling_odds(sources, counts), names, boxes)

    def _make(self, photo: Photo, source: Source) -> np.ndarray:
        if source.unboxed == "whole":
            return np.array([[0, 0, *photo.image.size]]) - 0.5
        if source.unboxed == "teacher":
            return self._template.find(photo.image)
        return self._finder.find(photo.image)[0]

    @cached_property
    def _finder(self) -> HeadFinder:
        if self.recipe.finder is None:
            return default_finder(Placement())
        model = from_pretrained(self.recipe.finder)
        return Sightings(model) if isinstance(model, SpottingPipeline) else model

    @cached_property
    def _template(self) -> HeadTemplate:
        examples = [
            (photo.image, photo.box)
            for source in self.recipe.sources
            for photo in photos(
                source.model_copy(update={"limit": min(source.limit or TEMPLATE_FACES, TEMPLATE_FACES)}), self.root
            )
            if photo.labels.box
        ]
        if not examples:
            raise InputError('unboxed = "teacher" learns from boxes, so at least one source needs them')
        return HeadTemplate(self.teacher, examples)
