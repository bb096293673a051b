"""`faces-large`: heads, named points, kinds and an embedding, from two decoders on a frozen DINOv2."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.backbones.vit_weights import PATCH, TAP_EVERY
from zoo.models.faces_scheme import NAMES
from zoo.nn.decoders import FinderDecoder, HeadDecoder
from zoo.nn.matching import favour, normalised, peaks
from zoo.nn.network import Network, Signature
from zoo.store.configs import FacesConfig

NEAR = 0.16  # in a view's coordinates, about a tenth of the box: a score is the chance of lying so near


class FacesNetwork(Network):
    config: FacesConfig
    taught: Tensor  # (kinds, K): 1 where a label showed that point on that kind
    part_centres: Tensor  # (parts, C)
    outline: Tensor  # (C + 1,), a plane with the head on its positive side
    palette: Tensor  # (C, 3), from a vector to a colour

    def __init__(self, config: FacesConfig) -> None:
        super().__init__(config)
        inputs, patches = config.backbone_width * config.depth // TAP_EVERY, config.crop_size // PATCH
        self.finder = FinderDecoder(config.backbone_width * config.finder_depth // TAP_EVERY, config.width)
        self.reader = HeadDecoder(inputs, config.width, patches, len(NAMES), len(config.kinds), config.channels)
        self.register_buffer("taught", torch.ones(len(config.kinds), len(NAMES)))
        self.register_buffer("part_centres", torch.zeros(config.parts, config.channels))
        self.register_buffer("outline", torch.zeros(config.channels + 1))
        self.register_buffer("palette", torch.zeros(config.channels, 3))

    def signatures(self) -> dict[str, Signature]:
        patches = self.config.crop_size // PATCH
        picture, head = torch.zeros(1, 5, 6, self.finder.inputs), torch.zeros(1, patches, patches, self.reader.inputs)
        read = ("points", "scores", "visible", "belief", "kinds", "rolls", "side", "embedding")
        return {
            "scan": Signature({"features": picture}, ("scores", "offsets", "sides", "rolls"), {"features": (1, 2)}),
            "read": Signature({"features": head}, read),
        }

    def scan(self, features: Tensor) -> tuple[Tensor, ...]:
        """A picture's `features` (N, h, w, F) → `Scan`'s maps, with scores that are zero but at their peaks."""
        logits, offsets, log_sides, rolls = self.finder(features)
        scores = logits.sigmoid() * (logits == F.max_pool2d(logits, 3, 1, 1))
        return scores, offsets, log_sides.clamp(0.5, 5.0).exp(), rolls.softmax(1)

    def read(self, features: Tensor) -> tuple[Tensor, ...]:
        """A head's `features` (N, h, w, F) → points (N, K + 1, 2) and their scores (N, K); then the rest of `Reading`.

        Logits become probabilities, and the embedding is (N, H, W, C).
        """
        heatmaps, visible, head, kinds, rolls, log_side, embedding = self.reader(features)
        points, visible = peaks(heatmaps, 3)[0], visible.sigmoid()
        scores = visible * favour(normalised(heatmaps), points, NEAR).exp().sum((2, 3))[:, :-1]
        scores = scores * self.taught[kinds.argmax(1)]
        chances = visible, head.sigmoid(), kinds.softmax(1), rolls.softmax(1)
        return points, scores, *chances, log_side.exp(), embedding.permute(0, 2, 3, 1)
