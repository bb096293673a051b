"""What a small model learns from."""

from typing import ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from trainers.faces.recipe import FacesSource
from trainers.recipe import Recipe


class DistilSource(FacesSource):
    """Photos and videos for the teacher to label, unless they are `empty` or `labelled`."""

    labelled: bool = False
    taught: NonNegativeInt = 0  # of labelled photos, how many the teacher adds its points, angles and embedding to


class DistilRecipe(Recipe):
    SOURCE = DistilSource
    TAKES_VIDEO: ClassVar[bool] = True

    sources: tuple[DistilSource, ...] = Field(min_length=1)
    teacher: str = "faces-large"  # or a model that was fitted from it
    scout_from: str | None = None  # a `finder` model, whose first pass starts this one's
    angles: bool = True  # whether it learns the teacher's, if that has any
    scene_batch: int = Field(default=16, ge=2)
    hidden_weight: PositiveFloat = 2  # of a hidden point in the visibility's loss, beside one that is seen
    rotation_weight: PositiveFloat = 3
    made_negatives: NonNegativeInt = 1  # for each photo without a head
    pictures: PositiveInt = 400  # the most that the teacher labels, shared among the sources that have no limit
    agreement: float = Field(default=0.35, gt=0, lt=1)  # the teacher's least score for a point to become a label
