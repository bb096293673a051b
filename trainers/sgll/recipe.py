from typing import Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from trainers.posing import PoseRecipe
from zoo.store.configs import Settings, SgllConfig


class Example(Settings):
    """Prompts as points on one training photo. One of each left/right pair is enough."""

    photo: str  # its file's name
    points: tuple[tuple[float, float], ...] = Field(min_length=1)  # in its pixels


class SgllRecipe(PoseRecipe):
    ABOUT_DATA = (*PoseRecipe.ABOUT_DATA, "example")

    start_from: None = None
    model: SgllConfig = SgllConfig()
    prompts: tuple[str, ...] = ()  # for Stable Diffusion, such as "eye"
    example: Example | None = None  # for DINOv2; without one, clusters of its features are the prompts
    self_attention: bool = True  # the paper's two ablations
    cycle_consistency: bool = True
    whitening: bool = False  # whether DINOv2's landmarks are placed again, by contrast with the cells around them
    views: NonNegativeInt = 2  # warped views of each face beside the plain one; every other is mirrored
    epochs: PositiveInt = 4  # of landmarks, poses and rendering, after the tokens have been learned alone
    mirror_image: bool = False  # whether the finished model also reads each head's mirror image, in twice the time
    buckets: PositiveInt = 3  # of yaw; a batch comes from one

    @model_validator(mode="after")
    def _can_whiten(self) -> Self:
        if self.whitening and self.model.kind != "dinov2":
            raise ValueError("whitening is for DINOv2, whose prompts are features")
        return self

    def epoch(self, step: int) -> int:
        """0 while the tokens are learned alone."""
        return min(self.epochs, step * (self.epochs + 1) // self.steps)
