from typing import ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trainers.dife.exploration import TRUNCATION
from trainers.recipe import Recipe, Source
from trainers.teachers.cache import FACE_SIZE
from zoo.store.configs import DifeConfig, Settings


class LossWeights(Settings):
    distillation: NonNegativeFloat = 6
    equivariance: NonNegativeFloat = 0.3
    matching: NonNegativeFloat = 1
    keeping: NonNegativeFloat = 10  # on the `kept` faces, if any


class SynthesisSettings(Settings):
    """The terms on generated faces."""

    generators: dict[str, str] = Field(min_length=1)  # each species' StyleGAN2: a folder or a g_ema file
    layer: PositiveInt = 16  # the width in pixels of the generators' block that is distilled
    truncation: float = Field(TRUNCATION, gt=0, le=1)  # the share of its distance from the mean that a w keeps
    latents: PositiveInt = 240  # values of z, each shown to every generator
    fresh: bool = False  # whether each step distils new values of z; `latents` then only serve pseudo-pairs
    batch_size: PositiveInt = 4  # values of z that a step distils
    pair_batch: PositiveInt = 2  # and whose pseudo-pairs it matches
    warm_up: PositiveInt = 150  # steps before the first pseudo-pairs
    refresh: PositiveInt = 50  # steps between new pseudo-pairs
    paired: PositiveInt = 16  # values of z that have pseudo-pairs at one time
    search_steps: PositiveInt = 30
    surface: NonNegativeFloat = 1  # the weights of the paper's K1, K2, M1 and M2
    generator: NonNegativeFloat = 1
    intra: NonNegativeFloat = 0.3
    inter: NonNegativeFloat = 0.3


class DifeRecipe(Recipe):
    ABOUT_DATA: ClassVar[tuple[str, ...]] = (*Recipe.ABOUT_DATA, "naming", "kept", "summary")

    model: DifeConfig = DifeConfig()
    naming: tuple[Source, ...] = ()  # labelled faces that name the points once the embedding is trained
    summary: dict[str, PositiveFloat] = Field(default={})  # other weights of the species, for the shape and the parts
    kept: tuple[Source, ...] = ()  # faces that need no teacher: their embedding is to be that of `keeper`
    keeper: str = "dife-all"
    kept_batch: PositiveInt = 14
    losses: LossWeights = LossWeights()  # on real photos
    synthesis: SynthesisSettings | None = None
    face_size: PositiveInt = FACE_SIZE  # pixels across a head, as the teacher sees it
    surface_maps: str | None = None  # a folder of precomputed maps, which then stand in for the teacher
    queries: PositiveInt = 64  # points matched for each face in a step
    second_views: float = Field(0.15, gt=0, le=1)  # the share of a batch's faces that are shown twice
    shape_change: float = Field(1, ge=0, le=1.5)  # how far the views stretch and bend the faces
    use_atlas: bool = True  # otherwise matches are sought near the same place in the other face's box
    kin: bool = False  # whether only faces that are posed alike are matched, as heads seen from any side need

    @property
    def uses_photos(self) -> bool:
        """Whether real photos train the embedding. They always serve to name its points."""
        return self.synthesis is None or any(weight for name, weight in self.losses if name != "keeping")
