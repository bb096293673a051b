"""Named points read off an embedding, by each point's descriptor and the whole face's shape."""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.matching import SHARPNESS, favour, locate, similarity
from zoo.nn.shapes import MODES, ShapePrior, agreement, expected_places


class NamedPoints(nn.Module):
    """K named points, then S unnamed supports that only vote on the shape.

    Labels mean slightly different things on different species: a person's nose is its tip, a dog's the middle of
    its pad. So each of G species corrects the shared descriptors, and a face gets the mix of those that it resembles.
    """

    looks: Tensor  # (K + S, C), the descriptors in the embedding, by their stored name
    corrections: Tensor  # (G, K, C + F), in the embedding and the encoder's features
    resemblance: Tensor  # (G, F + 1), from a face's mean features to each species' logit
    mean_shape: Tensor  # (K + S, 2)
    shape_modes: Tensor  # (2(K + S), MODES)

    # The axes that depend on the number of names and species.
    FREE: ClassVar[dict[str, tuple[int, ...]]] = {
        "looks": (0,),
        "corrections": (0, 1),
        "resemblance": (0,),
        "mean_shape": (0,),
        "shape_modes": (0, 1),
    }

    def __init__(self, names: int, supports: int, species: int, channels: int, features: int) -> None:
        super().__init__()
        self.register_buffer("looks", torch.zeros(names + supports, channels))
        self.register_buffer("corrections", torch.zeros(species, names, channels + features))
        self.register_buffer("resemblance", torch.zeros(species, features + 1))
        self.register_buffer("mean_shape", torch.zeros(names + supports, 2))
        self.register_buffer("shape_modes", torch.zeros(2 * (names + supports), min(MODES, 2 * (names + supports))))

    def detectors(self, features: Tensor) -> Tensor:
        """`features` (N, F, H, W) → vectors (N, K + S, C + F) whose best match in `maps` is each point."""
        mix = F.linear(features.mean((2, 3)), self.resemblance[:, :-1], self.resemblance[:, -1]).softmax(1)
        corrections = torch.einsum("ng,gkc->nkc", mix, self.corrections)
        supports = self.looks.shape[0] - corrections.shape[1]
        return F.pad(self.looks, (0, features.shape[1])) + F.pad(corrections, (0, 0, 0, supports))

    @staticmethod
    def maps(embedding: Tensor, features: Tensor) -> Tensor:
        """(N, C + F, H, W), with both halves of unit length."""
        unit = F.normalize(features.permute(0, 2, 3, 1).float(), dim=-1)
        return torch.cat([embedding.permute(0, 2, 3, 1), unit], -1).permute(0, 3, 1, 2)

    def logits(self, embedding: Tensor, features: Tensor) -> Tensor:
        """(N, C, H, W) and (N, F, H, W) → (N, K + S, H, W)"""
        return similarity(SHARPNESS * self.detectors(features), self.maps(embedding, features))

    def forward(self, logits: Tensor, leeway: float | Tensor, pull_reach: float | Tensor) -> tuple[Tensor, Tensor]:
        """(N, K + S, H, W) → points (N, K, 2) and scores (N, K). `DifeConfig` explains the rest."""
        named = self.corrections.shape[1]
        expected = expected_places(logits, ShapePrior(self.mean_shape, self.shape_modes))[:, :named]
        points, scores = locate(logits[:, :named], favour(logits[:, :named], expected, leeway))
        # In a dense scheme the neighbours know a point's place better than its descriptor does, unless that objects.
        pull = named / self.looks.shape[0] * agreement(points, expected, pull_reach)
        return torch.lerp(points, expected, pull[..., None]), scores
