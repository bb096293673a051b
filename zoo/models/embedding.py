"""The encoder with a unit vector for each cell: the network of the dife, selftrain and headpose models."""

import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.encoder import Encoder
from zoo.nn.network import Network
from zoo.store.configs import EmbeddingConfig


class Embedding(Network):
    config: EmbeddingConfig

    def __init__(self, config: EmbeddingConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config.encoder)
        self.projection = nn.Conv2d(config.encoder.up[-1], config.channels, 1)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """(N, S, S, 3) → the embedding, unit vectors (N, C, H, W), and the encoder's features (N, F, H, W)."""
        features = self.encoder(crops)
        vectors = self.projection(features).float().permute(0, 2, 3, 1)  # normalised last, to stay channels-last
        return F.normalize(vectors, dim=-1).permute(0, 3, 1, 2), features

    def adopt(self, other: "Embedding") -> None:
        """Take the network's weights from a model of the same sizes."""
        network = {
            key: value for key, value in other.state_dict().items() if key.startswith(("encoder.", "projection."))
        }
        self.load_state_dict(self.state_dict() | network)
