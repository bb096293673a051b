"""Latent space exploration: the face of one generator whose features have a given geometry."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.teachers.stylegan import Generator
from zoo.errors import InputError

TRUNCATION = 0.7  # the paper's
MEAN_OF = 4096  # latents
RATE = 0.15  # of a step, in standard deviations of w
NATURALNESS = 0.3  # the pull towards the mean w
CLOSE_ENOUGH = 0.02  # squared distance between two layouts


class Domain:
    """One species' frozen generator, seen through the block that is `layer` pixels wide."""

    def __init__(self, generator: Generator, layer: int, truncation: float = TRUNCATION) -> None:
        self.generator, self.layer, self.truncation = generator.eval().requires_grad_(False), layer, truncation
        z = generator.draw(MEAN_OF)
        self.w_spread, self.w_mean = torch.std_mean(generator.map(z), 0)
        features = generator(self.latents(z[:64]), up_to=layer).features
        self.spread, self.mean = torch.std_mean(features, (0, 2, 3), keepdim=True)
        self.usual = (features.mean(0) - self.mean) / (self.spread + 1e-4)

    @classmethod
    def load(cls, path: Path, layer: int, truncation: float, device: torch.device) -> "Domain":
        generator = Generator.load(path)
        if layer not in (sizes := [4 << block for block in range(len(generator.widths))]):
            raise InputError(f"{path}: its blocks are {sizes} pixels wide; set synthesis.layer to one of them")
        return cls(generator.to(device), layer, truncation)

    def latents(self, z: Tensor) -> Tensor:
        """(N, L) → truncated w (N, L)"""
        return self.generator.map(z.to(self.w_mean.device)).lerp(self.w_mean, 1 - self.truncation)

    def features(self, w: Tensor) -> Tensor:
        """(N, L) → (N, C, layer, layer), with each channel standardised."""
        return (self.generator(w, up_to=self.layer).features.float() - self.mean) / (self.spread + 1e-4)

    @torch.enable_grad()
    def explore(self, start: Tensor, target: Tensor, steps: int) -> Tensor:
        """Move w from `start` (N, L) until its features differ from the usual face's as `target` (N, C, H, W) says.

        It takes `steps` at most.
        """
        target = _layout(F.interpolate(target.detach().float(), self.layer, mode="bilinear", antialias=True))
        offset = ((start - self.w_mean) / self.w_spread).requires_grad_()
        optimizer = torch.optim.Adam([offset])
        for step in range(steps):
            unusual = self.features(self.w_mean + offset * self.w_spread) - self.usual
            errors = (_layout(unusual) - target).square().sum(1)
            if errors.max() < CLOSE_ENOUGH:
                break
            optimizer.param_groups[0]["lr"] = RATE * (1 - step / steps)
            optimizer.zero_grad()
            (errors + NATURALNESS * offset.square().mean(1)).sum().backward()
            optimizer.step()
        return self.w_mean + offset.detach() * self.w_spread


def most_alike(surfaces: Tensor) -> Tensor:
    """Where to start: for each face of each domain, the face of every domain that is posed most like it.

    The shared teacher's `surfaces` (D, N, C, H, W) → indices (D, D, N), by the source's domain and then the target's.
    """
    edge = surfaces.shape[-1] // 7  # which is mostly background
    heads = F.pad(surfaces, [-edge] * 4)
    layouts = F.normalize((heads - heads.mean(1, keepdim=True)).flatten(2), dim=-1)
    return torch.einsum("snc,tmc->stnm", layouts, layouts).argmax(-1)


def _layout(features: Tensor) -> Tensor:
    """(N, C, H, W) → unit vectors (N, C·H·W), without the means and the strength, which tell of light and colour."""
    return F.normalize((features - features.mean((2, 3), keepdim=True)).flatten(1))
