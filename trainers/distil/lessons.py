"""What the teacher says of each photo: these labels are model-labelled."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

import numpy as np
from tqdm.auto import tqdm

from trainers.distil.footage import Footage
from trainers.distil.recipe import DistilSource
from trainers.faces import plans
from trainers.faces.features import FeatureCache
from trainers.faces.labels import Head, Photo, Split
from trainers.faces.plans import View
from trainers.teachers.sightings import Sightings
from zoo.detection.sightings import Sighting, vote
from zoo.errors import InputError
from zoo.geometry.boxes import sides
from zoo.geometry.windows import wrapped
from zoo.pipeline.faces import FacesPipeline
from zoo.pipeline.spotting import SpottingPipeline
from zoo.runtime.workers import in_parallel

SEEN, UNSEEN = 0.6, 0.3  # the chance that a point is visible
KEPT_HEAD, KEPT_SIDE = 130, 400  # pixels: a photo is reduced until its smallest head is so wide, or with none, itself
UPRIGHT = 45  # degrees; the teacher reads a head that is turned further less well


class Teacher:
    def __init__(self, model: SpottingPipeline, agreement: float = 0) -> None:
        self.model, self.agreement, self.sightings = model, agreement, Sightings(model)

    def label(
        self, source: DistilSource, footage: Footage, prepare: Callable[[Photo], Photo] = lambda one: one
    ) -> Split:
        """The pictures, with every head in them. Each of those for training goes through `prepare`."""

        def labelled(given: tuple[Photo, bool]) -> tuple[Photo, bool]:
            photo, held_back = given
            found = self.sightings.possible(photo.image())
            heads = tuple(self._head(one) for one in found if one.score >= self.model.config.threshold)
            photo = photo._replace(heads=heads, complete=len(heads) == len(found))
            return photo if held_back else prepare(photo), held_back

        split, results = Split(source, [], []), in_parallel(labelled, footage.read(source.held_back))
        for photo, held_back in tqdm(results, f"Labelling {source.path}", len(footage), leave=False, mininterval=2):
            (split.held_back if held_back else split.training).append(photo)
        return split

    def complete(self, split: Split, count: int) -> list[Photo]:
        """The training photos, with what their labels lack added to the first `count`.

        It is read from the views that `trainers.faces` plans, whose features that run has left in the cache.
        """
        if not isinstance(self.model, FacesPipeline):
            raise InputError("labelled sources need faces-large, or a model of its trainer, as the teacher")
        cache, views = FeatureCache(self.model.config.backbone, partial(self.model.features, "read")), defaultdict(list)
        for view in plans.head_views(split._replace(training=split.training[:count])):
            assert view.head is not None
            if abs(wrapped(view.picture.layers[0].window.roll - view.head.roll)) < UPRIGHT:
                views[id(view.head)].append(view)

        def look(view: View) -> Sighting:
            return Sighting.of(self.model.decode("read", cache.features(view.picture)), view.picture.layers[0].window)

        def completed(head: Head) -> Head:
            if not (found := list(map(look, views[id(head)][:4]))):
                return head
            guess = self._head(vote(sorted(found, key=lambda one: -one.belief * one.scores.sum())))
            known = np.isfinite(head.points[:, :1]) | (head.visible[:, None] == 0)
            visible = np.where(np.isfinite(head.visible), head.visible, guess.visible)
            return head._replace(
                points=np.where(known, head.points, guess.points), visible=visible, lesson=guess.lesson
            )

        def photo_with_lessons(photo: Photo) -> Photo:
            return in_memory(photo._replace(heads=tuple(map(completed, photo.heads))))

        return list(in_parallel(photo_with_lessons, split.training))

    def _head(self, seen: Sighting) -> Head:
        found = seen.scores > self.agreement
        visible = np.select([found & (seen.visible > SEEN), seen.visible < UNSEEN], [1.0, 0.0], np.nan)
        points, kind = np.where(found[:, None], seen.points, np.nan), self.model.config.kinds[seen.kinds.argmax()]
        return Head(
            seen.box, points, visible, kind, seen.roll, lesson=seen._replace(embedding=seen.embedding.astype("f2"))
        )


def head_counts(splits: Iterable[Split]) -> dict[str, int]:
    """For the card: how many training heads are `labelled`, and how many `model_labelled`."""
    counts = {"labelled": 0, "model_labelled": 0}
    for source, training, _ in splits:
        origin = "labelled" if cast(DistilSource, source).labelled else "model_labelled"
        counts[origin] += sum(len(photo.heads) for photo in training)
    return counts


def in_memory(photo: Photo) -> Photo:
    """With its pixels, no larger than a small network needs, since decoding would take as long as learning."""
    smallest = min((float(sides(head.box)) for head in photo.heads), default=0)
    return photo.reduced(min(1.0, KEPT_HEAD / smallest if smallest else KEPT_SIDE / max(photo.size)))
