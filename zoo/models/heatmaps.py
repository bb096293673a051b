"""A heatmap for each of K landmarks, averaged with its partner's in the mirror image."""

import torch
from torch import Tensor, nn

from zoo.models.embedding import Embedding
from zoo.nn.matching import SHARPNESS, similarity, with_mirror_image
from zoo.store.configs import HeatmapConfig


class Heatmaps(Embedding):
    config: HeatmapConfig
    partners: Tensor  # (K,), the config's `mirror`

    def __init__(self, config: HeatmapConfig) -> None:
        super().__init__(config)
        self.looks = nn.Parameter(torch.zeros(len(config.mirror), config.channels))  # descriptors, by their stored name

    def logits(self, embedding: Tensor) -> Tensor:
        """(N, C, H, W) → (N, K, H, W)"""
        return similarity(SHARPNESS * self.looks[None], embedding).float()

    def heatmaps(self, crops: Tensor) -> Tensor:
        """(N, S, S, 3) → logits (N, K, H, W), from the crops and their mirror images."""
        return with_mirror_image(self.logits(self(torch.cat([crops, crops.flip(2)]))[0]), self.partners)
