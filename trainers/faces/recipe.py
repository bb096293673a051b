"""What a `faces` run learns from, and how each set's labels are to be read."""

from collections.abc import Collection
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from trainers.recipe import Recipe, Source

Kind = Literal["person", "mammal", "bird", "other"]


class FacesSource(Source):
    """Labelled heads; or, with `empty`, photos that hold none."""

    kind: Kind = "mammal"
    empty: bool = False
    complete: bool = False  # every head in its photos is labelled, so the rest is background
    points: dict[str, int] = Field(default={})  # which of a row's numbered points have a name of ours
    renamed: dict[str, str] = Field(default={})  # its anchors that go by another name of ours
    views: NonNegativeInt = 1  # of each head, or of each empty photo
    bodies: float = Field(default=0, ge=0, le=1)  # the share of its heads that also give a view beside the head
    scenes: float = Field(default=1, ge=0)  # how often the finder sees it, relative to the others
    held_back: float = Field(default=0.1, ge=0, lt=1)  # the last of its photos, on which thresholds are chosen


class UnlabelledSource(Source):
    """Photos that `start_from` labels. A `limit` is shared among the subfolders."""

    kinds: dict[Kind, tuple[str, ...]] = Field(default={})  # the subfolders that hold each kind
    kind: Kind | None = None  # that of the other subfolders; by default, the model's guess
    mixed: tuple[str, ...] = ()  # subfolders of several kinds, where the guess stands
    scenes: float = Field(default=1, ge=0)


class FacesRecipe(Recipe):
    sources: tuple[FacesSource, ...] = Field(min_length=1)
    unlabelled: tuple[UnlabelledSource, ...] = ()
    teacher: str = "facebook/dinov2-small"  # the frozen backbone
    views: dict[str, NonNegativeInt] = Field(default={})  # by a source's path, in place of its own
    scenes: NonNegativeInt = 2000  # pictures for the finder
    unlabelled_scenes: NonNegativeInt = 0
    scene_batch: int = Field(default=6, ge=2)
    channel_dropout: float = Field(default=0.15, ge=0, lt=1)  # of the cached features, which repeat
    patch_dropout: float = Field(default=0, ge=0, lt=1)
    hidden_weight: PositiveFloat = 1  # of a hidden point in the visibility's loss, beside one that is seen
    left_out: tuple[str, ...] = ()  # species that no picture may show, to measure how far the model generalises
    agreement: PositiveFloat = 0.04  # in box widths: how near its views must put a point for it to become a label

    @model_validator(mode="after")
    def _has_a_labeller(self) -> Self:
        if self.unlabelled and self.start_from is None:
            raise ValueError("unlabelled photos need start_from, the model that labels them")
        return self

    def on(self, sets: list[tuple[str, str]], keep: Collection[str] = ()) -> Self:
        """Folders of labelled mammals. Other kinds, and photos without labels or heads, need a recipe that says so."""
        sources = [FacesSource(species=species, path=path, views=4, bodies=0.5) for species, path in sets]
        return super().on(sets, keep).model_copy(update={"sources": tuple(sources), "unlabelled": ()})
