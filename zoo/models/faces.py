"""`faces-large`: heads, named points, kinds and an embedding, from two decoders on a frozen DINOv2."""

import torch
from torch import Tensor

from zoo.backbones.vit_weights import PATCH, TAP_EVERY
from zoo.models.faces_scheme import NAMES
from zoo.models.spotting import READ, SCANNED, SpottingNetwork
from zoo.nn.decoders import FinderDecoder, HeadDecoder
from zoo.nn.network import Signature
from zoo.store.configs import FacesConfig


class FacesNetwork(SpottingNetwork):
    config: FacesConfig
    finder: FinderDecoder

    def __init__(self, config: FacesConfig) -> None:
        super().__init__(config, len(NAMES))
        inputs, patches = config.backbone_width * config.depth // TAP_EVERY, config.crop_size // PATCH
        self.finder = FinderDecoder(config.backbone_width * config.finder_depth // TAP_EVERY, config.width)
        self.reader = HeadDecoder(inputs, config.width, patches, len(NAMES), len(config.kinds), config.channels)

    def signatures(self) -> dict[str, Signature]:
        patches = self.config.crop_size // PATCH
        picture, head = torch.zeros(1, 5, 6, self.finder.inputs), torch.zeros(1, patches, patches, self.reader.inputs)
        return {
            "scan": Signature({"features": picture}, SCANNED, {"features": (1, 2)}),
            "read": Signature({"features": head}, READ),
        }

    def read(self, features: Tensor) -> tuple[Tensor, ...]:
        """A head's `features` (N, h, w, F) → its `results`."""
        return self.results(self.reader(features))
