from typing import ClassVar

from pydantic import Field, NonNegativeFloat, PositiveInt

from trainers.recipe import Recipe, Source
from zoo.models.dife import DifeConfig
from zoo.models.encoder import Settings


class LossWeights(Settings):
    distillation: NonNegativeFloat = 6
    equivariance: NonNegativeFloat = 0.3
    matching: NonNegativeFloat = 1


class DifeRecipe(Recipe):
    ABOUT_DATA: ClassVar[tuple[str, ...]] = (*Recipe.ABOUT_DATA, "naming")

    model: DifeConfig = DifeConfig()
    naming: tuple[Source, ...] = ()  # labelled faces that name the points once the embedding is trained
    losses: LossWeights = LossWeights()
    queries: PositiveInt = 64  # points matched for each face in a step
    second_views: float = Field(0.15, gt=0, le=1)  # the share of a batch's faces that are shown twice
    shape_change: float = Field(1, ge=0, le=1.5)  # how far the views stretch and bend the faces
    use_atlas: bool = True  # otherwise matches are sought near the same place in the other face's box
