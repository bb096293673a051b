from pydantic import Field, NonNegativeInt, PositiveInt

from trainers.recipe import Recipe
from zoo.store.configs import SelfTrainConfig


class SelfTrainRecipe(Recipe):
    model: SelfTrainConfig = SelfTrainConfig()
    superpoint: str | None = None  # a Hub id or a folder; otherwise the keypoints are corners
    keypoints: PositiveInt = 48  # at most, on one image
    outliers: float = Field(0.4, ge=0, lt=1)  # the share of starting keypoints to drop
    landmarks: NonNegativeInt = 0  # how many to find; with 0, their number comes from merging clusters
    spares: NonNegativeInt = 0  # more are trained, and as many of the least steady are dropped at the end
    clusters: PositiveInt = 100
    rounds: PositiveInt = 8  # of training and clustering, in stage 1
    warm_up: float = Field(0, ge=0, lt=1)  # the share of stage 1 that pairs each image only with itself
    stage_two: float = Field(0.5, gt=0, lt=1)  # its share of the steps
    upright: bool = True  # false for objects that lie at any angle, such as a mouse from above

    @property
    def round_ends(self) -> list[int]:
        """The steps after which the keypoints are clustered again. The last ends stage 1."""
        length = self.steps * (1 - self.stage_two)
        shares = (self.warm_up + (1 - self.warm_up) * (index + 1) / self.rounds for index in range(self.rounds))
        return sorted({max(1, round(length * share)) for share in (self.warm_up, *shares) if share})
