"""The planned pictures of a run, and batches drawn from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from trainers.faces.labels import EYES, Photo
from trainers.faces.pictures import Picture
from trainers.faces.plans import View
from zoo.errors import InputError

SAME_HEAD, SAME_SET = 0.25, 0.35  # shares of the pairs
HEADLESS = 1 / 6  # of a batch


class Group(NamedTuple):
    """One set's views of heads."""

    weight: float
    views: list[View]
    odds: np.ndarray  # heads seen from the side are rare, and count twice
    twins: dict[tuple[int, bool], list[View]]  # by head, and by whether they are mirrored

    @classmethod
    def of(cls, weight: float, views: list[View]) -> Self:
        twins = defaultdict(list)
        for view in views:
            twins[_identity(view)].append(view)
        odds = np.array([1.0 + (view.head is not None and 0 in view.head.visible[EYES]) for view in views])
        return cls(weight, views, odds / odds.sum(), twins)

    def draw(self, rng: np.random.Generator) -> View:
        return self.views[rng.choice(len(self.views), p=self.odds)]


class Examples:
    def __init__(
        self,
        heads: Iterable[tuple[float, Iterable[View]]],
        headless: Iterable[View],
        scenes: Iterable[Picture],
        left_out: Collection[str] = (),
    ) -> None:
        """`heads` has each set's weight and views."""
        self.left_out = left_out

        def allowed(picture: Picture) -> bool:
            return all(self.allows(layer.photo) for layer in picture.layers)

        sets = ((weight, [view for view in views if allowed(view.picture)]) for weight, views in heads)
        self.groups = [Group.of(weight, views) for weight, views in sets if views]
        self.headless = [view for view in headless if allowed(view.picture)]
        self.scenes = list(filter(allowed, scenes))
        if not (self.groups and self.headless and self.scenes):
            raise InputError("training needs labelled heads, scenes, and a source that is `empty` or has `bodies`")

    def allows(self, photo: Photo) -> bool:
        return not any(head.species in self.left_out for head in photo.heads)

    @property
    def heads(self) -> list[View]:
        return [view for group in self.groups for view in group.views]

    @property
    def pictures(self) -> list[Picture]:
        return [*(view.picture for view in (*self.heads, *self.headless)), *self.scenes]

    def draw_views(self, count: int, rng: np.random.Generator) -> tuple[list[View], list[View]]:
        """About `count` in all: heads, as pairs in a row, and views without one."""
        pairs = max(1, round(count * (1 - HEADLESS) / 2))
        heads = [view for _ in range(pairs) for view in self._pair(rng)]
        return heads, some(self.headless, max(1, count - len(heads)), rng)

    def _pair(self, rng: np.random.Generator) -> tuple[View, View]:
        weights = np.array([group.weight for group in self.groups])
        group, other = (self.groups[index] for index in rng.choice(len(weights), 2, p=weights / weights.sum()))
        first, draw = group.draw(rng), rng.random()
        if draw < SAME_HEAD and (twins := [view for view in group.twins[_identity(first)] if view is not first]):
            return first, some(twins, 1, rng)[0]
        if draw > SAME_HEAD + SAME_SET:
            return first, other.draw(rng)
        # Numbered points correspond only between views that are mirrored alike.
        tries = [group.draw(rng) for _ in range(4)]
        return first, max(tries, key=lambda view: _identity(view)[1] == _identity(first)[1])


def some(items: Sequence, count: int, rng: np.random.Generator) -> list:
    return [items[index] for index in rng.integers(len(items), size=count).tolist()]


def _identity(view: View) -> tuple[int, bool]:
    return id(view.head), view.picture.layers[0].window.mirrored
