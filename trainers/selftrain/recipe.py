from pydantic import Field, NonNegativeInt, PositiveInt

from trainers.recipe import Recipe
from zoo.store.configs import SelfTrainConfig


class SelfTrainRecipe(Recipe):
    model: SelfTrainConfig = SelfTrainConfig()
    superpoint: str | None = None  # a Hub id or a folder; otherwise the keypoints are corners
    keypoints: PositiveInt = 48  # at most, on one image
    outliers: float = Field(0.4, ge=0, lt=1)  # the share of starting keypoints to drop
    landmarks: NonNegativeInt = 0  # how many to find; with 0, their number comes from merging clusters
    spares: NonNegativeInt = 0  # more are trained, and as many of the least steady are dropped in stage 2
    clusters: PositiveInt = 100
    threshold: float = Field(0.1, gt=0, lt=1)  # the detector's least output for a keypoint; the authors' is 0.2
    spacing: float = Field(0.18, gt=0)  # in crop coordinates; a detection replaces the labels within this distance
    rounds: PositiveInt = 8  # of training and clustering, in stage 1
    first_round: PositiveInt = 1  # its length, in other rounds; a network that has learned too little spoils the labels
    warm_up: float = Field(0, ge=0, lt=1)  # the share of stage 1 that pairs each image only with itself
    stage_two: float = Field(0.5, gt=0, lt=1)  # its share of the steps
    self_labelling: bool = False  # whether stage 2 renews its labels from its own heatmaps
    upright: bool = True  # false for objects that lie at any angle, such as a mouse from above

    @property
    def splits_landmarks(self) -> bool:
        """Whether stage 1 trains on finer clusters than the landmarks, as in the 2023 paper."""
        return 0 < self.landmarks < self.clusters - self.spares

    @property
    def round_ends(self) -> list[int]:
        """The steps after which the keypoints are clustered again. The last ends stage 1."""
        length = self.steps * (1 - self.stage_two)
        ends = range(self.first_round, self.first_round + self.rounds)
        shares = (self.warm_up + (1 - self.warm_up) * end / ends[-1] for end in ends)
        return sorted({max(1, round(length * share)) for share in (self.warm_up, *shares) if share})
