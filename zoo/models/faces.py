"""`faces-large`: heads, named points, angles, kinds and an embedding, from light decoders on a frozen DINOv2."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.backbones.vit_weights import PATCH, TAP_EVERY
from zoo.models.faces_scheme import NAMES
from zoo.models.spotting import POSED, READ, SCANNED, SpottingNetwork
from zoo.nn.decoders import FinderDecoder, HeadDecoder
from zoo.nn.network import Signature
from zoo.nn.orientation import PoseDecoder
from zoo.store.configs import FacesConfig


class FacesNetwork(SpottingNetwork):
    config: FacesConfig
    finder: FinderDecoder

    def __init__(self, config: FacesConfig) -> None:
        super().__init__(config, len(NAMES))
        inputs, patches = config.backbone_width * config.depth // TAP_EVERY, config.crop_size // PATCH
        self.finder = FinderDecoder(config.backbone_width * config.finder_depth // TAP_EVERY, config.width)
        self.reader = HeadDecoder(inputs, config.width, patches, len(NAMES), len(config.kinds), config.channels)
        if config.pose:
            self.orienter = PoseDecoder(config.width + config.channels, patches, len(NAMES))

    def signatures(self) -> dict[str, Signature]:
        patches = self.config.crop_size // PATCH
        picture, head = torch.zeros(1, 5, 6, self.finder.inputs), torch.zeros(1, patches, patches, self.reader.inputs)
        return {
            "scan": Signature({"features": picture}, SCANNED, {"features": (1, 2)}),
            "read": Signature({"features": head}, READ + POSED * self.config.pose),
        }

    def read(self, features: Tensor) -> tuple[Tensor, ...]:
        """A head's `features` (N, h, w, F) → its `results`; with `pose`, also a rotation (N, 3, 3) and a score (N,)."""
        if not self.config.pose:
            return self.results(self.reader(features))
        results, clues = self.read_with_clues(features)
        (rotations, logits, _), belief = self.orienter(*clues), results[READ.index("belief")]
        return *results, rotations, belief * logits.sigmoid()

    def read_with_clues(self, features: Tensor) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        """The `results`, and the pose decoder's inputs. Its tokens are the reader's stem, and then its embedding."""
        stem = self.reader.stem(features)
        points, scores, visible, *_, embedding = results = self.results(self.reader.from_stem(stem))
        tokens = torch.cat([stem, F.avg_pool2d(embedding.permute(0, 3, 1, 2), 2)], 1).permute(0, 2, 3, 1)
        return results, (tokens, points[:, :-1], scores, visible)
