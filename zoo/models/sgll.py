"""Landmarks as learned tokens that attend into a frozen backbone (Tourani et al., CVPR 2025)."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo.backbones.attention import AttentionBackbone, Kind, load_backbone
from zoo.faces import numbered
from zoo.models.base import Model
from zoo.models.stored import ModelConfig
from zoo.nn.adapter import Adapter
from zoo.nn.matching import favour, locate
from zoo.nn.shapes import LEEWAY, ShapePrior, expected_places


class SgllConfig(ModelConfig):
    method: Literal["sgll"] = "sgll"
    crop_size: PositiveInt = 224
    kind: Kind = "dinov2"
    backbone: str = "facebook/dinov2-small"  # a Hub id or a folder
    landmarks: PositiveInt = 10
    other_tokens: int = 0  # which take up the rest of Stable Diffusion's attention
    adapter_width: PositiveInt = 64
    sizes: tuple[PositiveInt, PositiveInt, PositiveInt] = (
        768,
        768,
        16,
    )  # a token's width; a latent's channels and side


class Sgll(Model):
    config: SgllConfig
    mean_shape: Tensor  # (K, 2)
    shape_modes: Tensor  # (2K, 2K)
    traceable = False

    def __init__(self, config: SgllConfig) -> None:
        super().__init__(config)
        self.tokens = nn.Parameter(torch.randn(config.landmarks + config.other_tokens, config.sizes[0]))
        self.adapter = Adapter(*config.sizes, config.adapter_width)
        self.register_buffer("mean_shape", torch.zeros(config.landmarks, 2))
        self.register_buffer("shape_modes", torch.zeros(2 * config.landmarks, 2 * config.landmarks))

    @property
    def names(self) -> list[str]:
        return numbered(self.config.landmarks)

    @property
    def backbone(self) -> AttentionBackbone:
        with torch.inference_mode(False):
            return load_backbone(self.config.kind, self.config.backbone, self.device)

    def forward(self, latents: Tensor, adapted: bool = True) -> Tensor:
        """The backbone's latents (N, Z, h, w) → the landmarks' logits (N, K, H, W)."""
        tokens = self.adapter(self.tokens, latents) if adapted else self.tokens[None]
        return self.backbone.cross_attention(latents, tokens, noisy=self.training)[:, : self.config.landmarks]

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        return self.read(self.backbone.encode(crops))

    def read(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Points (N, K, 2) and scores (N, K). Each takes the peak that fits the rest, which settles left and right."""
        logits = self(latents)
        return locate(
            logits, favour(logits, expected_places(logits, ShapePrior(self.mean_shape, self.shape_modes)), LEEWAY)
        )
