"""What attention-guided landmarks ask of a frozen backbone."""

from functools import cache
from typing import Protocol

import torch
from torch import Tensor

from zoo.errors import InputError
from zoo.store.configs import BackboneKind


class AttentionBackbone(Protocol):
    token_width: int
    latent_width: int

    def encode(self, crops: Tensor) -> Tensor:
        """RGB (N, S, S, 3) → latents (N, Z, h, w): the work that no token affects, and so can be kept."""

    def features(self, latents: Tensor) -> Tensor:
        """Unit vectors (N, C, H, W), for matching."""

    def self_attention(self, latents: Tensor) -> Tensor:
        """(N, H·W, H, W): where each cell attends."""

    def cross_attention(self, latents: Tensor, tokens: Tensor, noisy: bool = False) -> Tensor:
        """The logarithm (N, T, H, W) of where `tokens` (N or 1, T, D) are attended to. Training is `noisy`."""

    def read(self, text: str) -> tuple[Tensor, slice]:
        """The tokens (T, D) of a text prompt, and which of them are its words."""


@cache
def load_backbone(kind: BackboneKind, name: str, device: torch.device) -> AttentionBackbone:
    """One shared copy. `name` is a Hub id or a folder."""
    try:
        if kind == "dinov2":
            from zoo.backbones.dinov2 import Dinov2Attention

            return Dinov2Attention(name, device)
        from zoo.backbones.stable_diffusion import StableDiffusion

        return StableDiffusion(name, device)
    except ImportError as error:
        raise InputError(f"{name}: this backbone needs a package that is missing: pip install {error.name}") from error
    except OSError as error:
        raise InputError(
            f"{name}: the backbone is not a folder, and cannot be fetched from the Hub ({error})"
        ) from error
