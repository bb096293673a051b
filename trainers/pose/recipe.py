"""What a `faces` model learns its head angles from."""

from collections.abc import Collection
from typing import Self

from pydantic import Field, NonNegativeInt, PositiveFloat

from trainers.faces.recipe import FacesSource, UnlabelledSource
from trainers.recipe import Recipe


class AnglesRecipe(Recipe):
    start_from: str = "faces-large"  # its finder and reader stay as they are, and any pose decoder is replaced
    sources: tuple[FacesSource, ...] = Field(min_length=1)
    unlabelled: tuple[UnlabelledSource, ...] = ()
    groups: dict[str, tuple[str, ...]] = Field(min_length=1)  # the species, or kinds, that share each 3D shape
    agreement: PositiveFloat = 0.04  # as in a `faces` recipe
    rendered: NonNegativeInt = 0  # views of frontal heads that are rotated and rendered
    rendered_weight: float = Field(default=1, ge=0)  # how often they are drawn, relative to the sources
    widest_turn: tuple[float, float] = (35, 25)  # of those, in degrees of yaw and pitch
    roll: float = Field(default=10, ge=0)  # the spread, in degrees, by which cached features are turned anew
    channel_dropout: float = Field(default=0.15, ge=0, lt=1)  # of the features, which repeat

    def on(self, sets: list[tuple[str, str]], keep: Collection[str] = ()) -> Self:
        """Folders of labelled mammals, which share one shape."""
        sources = tuple(FacesSource(species=species, path=path, views=4, held_back=0) for species, path in sets)
        changes = {"sources": sources, "unlabelled": (), "groups": {"mammal": ("mammal",)}}
        return super().on(sets, keep).model_copy(update=changes)
