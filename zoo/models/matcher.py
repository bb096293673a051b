"""Moving points from one embedding to another, by their descriptors. It has no weights."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.matching import SHARPNESS, locate, sample, similarity
from zoo.nn.network import Network, Signature
from zoo.store.configs import MatcherConfig


class Matcher(Network):
    config: MatcherConfig

    def signatures(self) -> dict[str, Signature]:
        cells, channels = self.config.cells, self.config.channels
        embedding = {"embedding": torch.zeros(1, cells, cells, channels)}
        points, queries = {"points": torch.zeros(1, 7, 2)}, {"queries": torch.zeros(1, 7, channels)}
        return {
            "describe": Signature(embedding | points, ("descriptors",), {"points": (1,)}),
            "match": Signature(embedding | queries, ("points", "scores", "cosines"), {"queries": (1,)}),
        }

    def describe(self, embedding: Tensor, points: Tensor) -> tuple[Tensor]:
        """`embedding` (N, H, W, C) at `points` (N or 1, K, 2) → unit descriptors (N, K, C)."""
        return (F.normalize(sample(embedding.permute(0, 3, 1, 2), points), dim=-1),)

    def match(self, embedding: Tensor, queries: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Find descriptors (1, K, C) in `embedding` (N, H, W, C): points (N, K, 2), scores, cosines (N, K, H, W)."""
        cosines = similarity(queries, embedding.permute(0, 3, 1, 2))
        return *locate(SHARPNESS * cosines), cosines
