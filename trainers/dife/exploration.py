"""Latent space exploration: the face of one generator whose features have a given geometry."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.teachers.stylegan import Generator
from zoo.errors import InputError

TRUNCATION = 0.7
MEAN_OF = 4096  # latents
RATE = 0.15  # of a step, in standard deviations of w
NATURALNESS = 0.3  # the pull towards the mean w
CLOSE_ENOUGH = 0.02  # mean squared error of the standardised features


class Domain:
    """One species' frozen generator, seen through the block that is `layer` pixels wide."""

    def __init__(self, generator: Generator, layer: int) -> None:
        self.generator, self.layer = generator.eval().requires_grad_(False), layer
        z = torch.randn(MEAN_OF, generator.latent, generator=torch.Generator().manual_seed(0))
        w = generator.map(z.to(next(generator.parameters()).device))
        self.w_spread, self.w_mean = torch.std_mean(w, 0)
        features = generator(w[:32].lerp(self.w_mean, 1 - TRUNCATION), up_to=layer).features
        self.spread, self.mean = torch.std_mean(features, (0, 2, 3), keepdim=True)

    @classmethod
    def load(cls, path: Path, layer: int, device: torch.device) -> "Domain":
        generator = Generator.load(path)
        if layer not in (sizes := [4 << block for block in range(len(generator.widths))]):
            raise InputError(f"{path}: its blocks are {sizes} pixels wide; set synthesis.layer to one of them")
        return cls(generator.to(device), layer)

    def latents(self, z: Tensor) -> Tensor:
        """(N, L) → truncated w (N, L)"""
        return self.generator.map(z.to(self.w_mean.device)).lerp(self.w_mean, 1 - TRUNCATION)

    def features(self, w: Tensor) -> Tensor:
        """(N, L) → (N, C, layer, layer), with each channel standardised."""
        return (self.generator(w, up_to=self.layer).features.float() - self.mean) / (self.spread + 1e-4)

    @torch.enable_grad()
    def explore(self, start: Tensor, target: Tensor, steps: int) -> Tensor:
        """Move w from `start` (N, L) until its features are near `target` (N, C, H, W), or for `steps` at most."""
        target = F.interpolate(target.detach().float(), self.layer, mode="bilinear", antialias=True)
        offset = ((start - self.w_mean) / self.w_spread).requires_grad_()
        optimizer = torch.optim.Adam([offset])
        for step in range(steps):
            # Without each channel's mean, which tells of light and colour rather than of geometry.
            errors = (self.features(self.w_mean + offset * self.w_spread) - target).var((2, 3)).mean(1)
            if errors.max() < CLOSE_ENOUGH:
                break
            optimizer.param_groups[0]["lr"] = RATE * (1 - step / steps)
            optimizer.zero_grad()
            (errors + NATURALNESS * offset.square().mean(1)).sum().backward()
            optimizer.step()
        return self.w_mean + offset.detach() * self.w_spread
