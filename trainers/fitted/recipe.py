from itertools import pairwise

from pydantic import NonNegativeInt, PositiveInt

from trainers.recipe import Recipe
from zoo.fitting.reader import Schedule
from zoo.fitting.teaching import Effort
from zoo.geometry.skeletons import Skeleton


class FittedRecipe(Recipe):
    start_from: str = "faces-large"
    scheme: str  # what the card calls the points
    pairs: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]  # the points that swap in a mirror
    outlines: tuple[tuple[NonNegativeInt, ...], ...] = ()  # each a run of points that drawings join
    views: PositiveInt  # of each face
    tokens: PositiveInt = 192
    width: PositiveInt = 64
    blocks: NonNegativeInt = 3

    @property
    def skeleton(self) -> Skeleton:
        return tuple(line for outline in self.outlines for line in pairwise(outline))

    @property
    def effort(self) -> Effort:
        schedule = Schedule(self.steps, self.batch_size, self.learning_rate, self.weight_decay)
        return Effort(self.views, schedule, self.tokens, self.width, self.blocks, corrects=False)
