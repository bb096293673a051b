"""Landmarks discovered by self-training correspondence (Mallis, Sanchez, Bell and Tzimiropoulos, NeurIPS 2020).

https://proceedings.neurips.cc/paper/2020/hash/32508f53f24c46f685870a075eaaa29c-Abstract.html
"""

import torch
from torch import Tensor

from zoo.models.heatmaps import Heatmaps
from zoo.nn.matching import locate
from zoo.nn.network import Signature, pictures
from zoo.store.configs import SelfTrainConfig


class SelfTrain(Heatmaps):
    config: SelfTrainConfig
    least_score: Tensor  # the config's

    def signatures(self) -> dict[str, Signature]:
        free = {"looks": (0,), "partners": (0,)}
        return {"locate": Signature(pictures(self.config.crop_size), ("points", "scores"), free, batched=True)}

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """`crops` (N, S, S, 3) → points (N, K, 2) in crop coordinates, NaN where unsure, and scores (N, K)."""
        points, scores = locate(self.heatmaps(crops))
        return points.masked_fill(scores[..., None] < self.least_score, torch.nan), scores
