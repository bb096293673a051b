"""Named points read off an embedding, by each point's look and the whole face's shape."""

import torch
from torch import Tensor, nn

from zoo.matching import SHARPNESS, favour, locate, peaks, similarity
from zoo.shapes import ShapePrior, agreement

MODES = 16
NOISE = 0.06  # of a sure point, in crop coordinates
LEEWAY = 0.12  # how far a named point may stray from where the face's shape puts it


class NamedPoints(nn.Module):
    """K named points, and S unnamed supports that only vote on the shape."""

    looks: Tensor  # (K + S, C)
    corrections: Tensor  # (K, F): the encoder's features know the species, which the embedding hides
    mean_shape: Tensor  # (K + S, 2)
    shape_modes: Tensor  # (2(K + S), MODES)

    def __init__(self, names: int, supports: int, channels: int, features: int) -> None:
        super().__init__()
        self.register_buffer("looks", torch.zeros(names + supports, channels))
        self.register_buffer("corrections", torch.zeros(names, features))
        self.register_buffer("mean_shape", torch.zeros(names + supports, 2))
        self.register_buffer("shape_modes", torch.zeros(2 * (names + supports), MODES))

    def logits(self, embedding: Tensor, features: Tensor) -> Tensor:
        """(N, C, H, W) and (N, F, H, W) → (N, K + S, H, W)"""
        logits = similarity(SHARPNESS * self.looks[None], embedding)
        logits[:, : len(self.corrections)] += similarity(self.corrections[None], features)
        return logits

    def forward(self, embedding: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """(N, C, H, W) and (N, F, H, W) → points (N, K, 2) and scores (N, K)."""
        logits, named = self.logits(embedding, features), len(self.corrections)
        points, strength = peaks(logits)
        precisions = (strength - logits.flatten(2).logsumexp(-1)).exp().square() / NOISE**2
        shape = ShapePrior(self.mean_shape, self.shape_modes)
        expected = shape.nearest(points, precisions / 10)  # stiff at first, so that it cannot bend towards a stray
        expected = shape.nearest(points, precisions * agreement(points, expected, LEEWAY).square())
        return locate(logits[:, :named], favour(logits[:, :named], expected[:, :named], LEEWAY))
