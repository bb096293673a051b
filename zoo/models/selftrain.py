"""Landmarks discovered by self-training correspondence (Mallis, Sanchez, Bell and Tzimiropoulos, NeurIPS 2020)."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from zoo.faces import numbered
from zoo.models.heatmaps import HeatmapConfig, HeatmapModel
from zoo.nn.matching import locate


class SelfTrainConfig(HeatmapConfig):
    method: Literal["selftrain"] = "selftrain"
    least_score: float = Field(default=0, ge=0, lt=1)  # a point that scores less is left out


class SelfTrain(HeatmapModel):
    config: SelfTrainConfig

    @property
    def names(self) -> list[str]:
        return numbered(len(self.looks))

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        points, scores = locate(self.heatmaps(crops))
        return points.masked_fill(scores[..., None] < self.config.least_score, torch.nan), scores
