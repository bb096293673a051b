"""The encoder with a unit vector for each cell: the network of the dife, selftrain and headpose models."""

import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.models.base import Model
from zoo.models.stored import ModelConfig
from zoo.nn.encoder import Encoder, EncoderConfig


class EmbeddingConfig(ModelConfig):
    encoder: EncoderConfig = EncoderConfig(down=((16, 0), (48, 1), (96, 2), (160, 2)), up=(96, 64))
    channels: PositiveInt = 48


class EmbeddingModel(Model):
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

    def adopt(self, other: "EmbeddingModel") -> None:
        """Take the network's weights from a model of the same sizes."""
        network = {
            key: value for key, value in other.state_dict().items() if key.startswith(("encoder.", "projection."))
        }
        self.load_state_dict(self.float_state() | network)
