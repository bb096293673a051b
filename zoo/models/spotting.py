"""What the `faces` networks share: from their decoders' logits to what a `Spotter` takes."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.decoders import Reading
from zoo.nn.matching import favour, normalised, peaks
from zoo.nn.network import Network
from zoo.store.configs import SpottingConfig

NEAR = 0.16  # in a view's coordinates, about a tenth of the box: a score is the chance of lying so near
SCANNED = ("scores", "offsets", "sides", "rolls")
READ = ("points", "scores", "visible", "belief", "kinds", "rolls", "side", "embedding")
POSED = ("rotation", "rotation_score")  # which follow those in a model with `pose`


class SpottingNetwork(Network):
    config: SpottingConfig
    finder: nn.Module  # a picture's features → a `Scan`
    taught: Tensor  # (kinds, K): 1 where a label showed that point on that kind
    part_centres: Tensor  # (parts, C)
    outline: Tensor  # (C + 1,), a plane with the head on its positive side
    palette: Tensor  # (C, 3), from a vector to a colour

    def __init__(self, config: SpottingConfig, points: int) -> None:
        super().__init__(config)
        self.register_buffer("taught", torch.ones(len(config.kinds), points))
        self.register_buffer("part_centres", torch.zeros(config.parts, config.channels))
        self.register_buffer("outline", torch.zeros(config.channels + 1))
        self.register_buffer("palette", torch.zeros(config.channels, 3))

    def scan(self, features: Tensor) -> tuple[Tensor, ...]:
        """A picture's `features` (N, h, w, F) → `Scan`'s maps, with scores that are zero but at their peaks."""
        logits, offsets, log_sides, rolls = self.finder(features)
        scores = logits.sigmoid() * (logits == F.max_pool2d(logits, 3, 1, 1))
        return scores, offsets, log_sides.clamp(0.5, 5.0).exp(), rolls.softmax(1)

    def results(self, reading: Reading) -> tuple[Tensor, ...]:
        """Points (N, K + 1, 2) and their scores (N, K); then the rest of `reading`.

        Logits become probabilities, and the embedding is (N, H, W, C).
        """
        heatmaps, visible, head, kinds, rolls, log_side, embedding = reading
        points, visible = peaks(heatmaps, 3)[0], visible.sigmoid()
        scores = visible * favour(normalised(heatmaps), points, NEAR).exp().sum((2, 3))[:, :-1]
        scores = scores * self.taught[kinds.argmax(1)]
        chances = visible, head.sigmoid(), kinds.softmax(1), rolls.softmax(1)
        return points, scores, *chances, log_side.exp(), embedding.permute(0, 2, 3, 1)
