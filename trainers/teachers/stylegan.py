"""A StyleGAN2 generator (Karras et al. 2020) in plain PyTorch, with the tensor names of the common `g_ema` layout."""

import math
import pickle
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from zoo.errors import InputError
from zoo.store.folders import WEIGHTS

SLOPE, GAIN = 0.2, math.sqrt(2)
MAPPING_RATE = 0.01  # the mapping network learns this much slower
PIXELS_AT_ONCE = 2**18
TAPS = (1.0, 3.0, 3.0, 1.0)


class Drawn(NamedTuple):
    images: Tensor  # (N, 3, S, S), from -1 to 1
    features: Tensor  # (N, C, S, S), the output of the last block that ran


class Dense(nn.Module):
    """A linear layer with an equalised learning rate: its weights are stored at unit variance."""

    def __init__(self, inputs: int, outputs: int, bias: float = 0, rate: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.full((outputs,), float(bias)))
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        return F.linear(values, self.weight * (self.rate / math.sqrt(self.weight.shape[1])), self.bias * self.rate)


class ModulatedConv(nn.Module):
    """Scales the input by the style rather than the weights, which is the same sum and needs no grouped convolution."""

    def __init__(self, inputs: int, outputs: int, size: int, latent: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(1, outputs, inputs, size, size))
        self.modulation = Dense(latent, inputs, bias=1)

    def forward(self, maps: Tensor, w: Tensor, double: bool = False) -> tuple[Tensor, Tensor]:
        """The convolved `maps`, and the factors (N, C, 1, 1) that would bring them to unit variance."""
        kernel, style = self.weight[0] / math.sqrt(self.weight[0, 0].numel()), self.modulation(w)
        maps = maps * style[..., None, None].to(maps.dtype)
        if double:
            maps = F.conv_transpose2d(maps, kernel.transpose(0, 1), stride=2)
            maps = F.conv2d(maps, _smoothing(maps), padding=1, groups=maps.shape[1])
        else:
            maps = F.conv2d(maps, kernel, padding=kernel.shape[-1] // 2)
        return maps, (style.square() @ kernel.square().sum((2, 3)).T + 1e-8).rsqrt()[..., None, None]


class StyledConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, latent: int) -> None:
        super().__init__()
        self.conv = ModulatedConv(inputs, outputs, 3, latent)
        self.noise = nn.ParameterDict({"weight": torch.zeros(1)})
        self.activate = nn.ParameterDict({"bias": torch.zeros(outputs)})

    def forward(self, maps: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        """Doubles the size if `noise` (N or 1, 1, S, S) is larger than `maps`."""
        maps, factors = self.conv(maps, w, double=noise.shape[-1] > maps.shape[-1])
        offsets = (GAIN * self.noise["weight"] * noise).to(maps.dtype)
        maps = torch.addcmul((GAIN * self.activate["bias"][:, None, None]).to(maps), maps, (GAIN * factors).to(maps))
        return F.leaky_relu_(maps.add_(offsets), SLOPE)


class ToRgb(nn.Module):
    def __init__(self, inputs: int, latent: int) -> None:
        super().__init__()
        self.conv = ModulatedConv(inputs, 3, 1, latent)
        self.bias = nn.Parameter(torch.zeros(1, 3, 1, 1))

    def forward(self, maps: Tensor, w: Tensor) -> Tensor:
        return self.conv(maps, w)[0] + self.bias


class Generator(nn.Module):
    def __init__(self, widths: Sequence[int], latent: int, mapping_layers: int) -> None:
        """`widths` are the channels at 4 pixels, 8, 16 and so on."""
        super().__init__()
        self.widths, self.latent, self.size = tuple(widths), latent, 2 ** (len(widths) + 1)
        self.style = nn.ModuleDict(
            {str(i + 1): Dense(latent, latent, rate=MAPPING_RATE) for i in range(mapping_layers)}
        )
        self.input = nn.ParameterDict({"input": torch.randn(1, widths[0], 4, 4)})
        self.conv1, self.to_rgb1 = StyledConv(widths[0], widths[0], latent), ToRgb(widths[0], latent)
        self.convs = nn.ModuleList(
            StyledConv(inputs, after, latent) for before, after in pairwise(widths) for inputs in (before, after)
        )
        self.to_rgbs = nn.ModuleList(ToRgb(width, latent) for width in widths[1:])
        self.noises = nn.Module()
        for index in range(2 * len(widths) - 1):
            side = 4 << (index + 1) // 2
            self.noises.register_buffer(f"noise_{index}", torch.randn(1, 1, side, side))

    def draw(self, count: int, seed: int = 0) -> Tensor:
        """Repeatable values of z (N, L).

        From NumPy: under a run's seed PyTorch would give the mapping's own first weights, which make monstrous faces.
        """
        z = np.random.default_rng(seed).standard_normal((count, self.latent), np.float32)
        return torch.from_numpy(z).to(self.to_rgb1.bias.device)

    def map(self, z: Tensor) -> Tensor:
        """Normal `z` (N, L) → w (N, L)"""
        w = z * (z.square().mean(1, keepdim=True) + 1e-8).rsqrt()
        for layer in self.style.values():
            w = GAIN * F.leaky_relu(layer(w), SLOPE)
        return w.float()

    def forward(self, w: Tensor, up_to: int | None = None, fresh_noise: bool = False) -> Drawn:
        """Run the blocks as far as the one `up_to` pixels wide; by default all of them."""
        noises = [
            torch.randn(len(w), *n.shape[1:], device=w.device) if fresh_noise else n for n in self.noises.buffers()
        ]
        maps = self.conv1(self.input["input"].expand(len(w), -1, -1, -1), w, noises[0])
        images = self.to_rgb1(maps, w)
        for block, to_rgb in enumerate(self.to_rgbs):
            if maps.shape[-1] == up_to:
                break
            for index in (2 * block, 2 * block + 1):
                maps = self.convs[index](maps, w, noises[index + 1])
            images = F.conv_transpose2d(images, _smoothing(images), stride=2, padding=1, groups=3) + to_rgb(maps, w)
        return Drawn(images.float(), maps)

    def pictures(self, w: Tensor, size: int) -> np.ndarray:
        """(N, L) → uint8 (N, size, size, 3)"""
        chunks = w.split(max(1, PIXELS_AT_ONCE // self.size**2))
        parts = (F.interpolate(self(chunk).images, size, mode="bilinear", antialias=True) for chunk in chunks)
        images = (127.5 * torch.cat([*parts]).detach() + 128).clamp(0, 255)
        return images.byte().permute(0, 2, 3, 1).cpu().numpy()

    def channels(self, size: int) -> int:
        """Of the block that is `size` pixels wide."""
        return self.widths[size.bit_length() - 3]

    @classmethod
    def load(cls, path: Path) -> Self:
        """From a folder that `trainers.stylegan` wrote, a safetensors file, or a PyTorch file of plain tensors."""
        file = path / WEIGHTS if path.is_dir() else path
        try:
            stored: Any = (
                load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
            )
        except FileNotFoundError:
            raise InputError(f"{path}: no such generator; trainers.stylegan makes one") from None
        except (pickle.UnpicklingError, SafetensorError, OSError, RuntimeError, EOFError):
            raise InputError(f"{file}: not a file of plain tensors; convert it to the g_ema layout") from None
        try:
            # The smoothing kernels that others store are constants here.
            tensors = {key: value for key, value in stored.get("g_ema", stored).items() if not key.endswith(".kernel")}
            blocks = sum(key.startswith("to_rgbs.") and key.endswith(".conv.weight") for key in tensors)
            biases = ["conv1.activate.bias", *(f"convs.{2 * block}.activate.bias" for block in range(blocks))]
            layers = sum(key.startswith("style.") and key.endswith(".weight") for key in tensors)
            with torch.random.fork_rng([]):  # some files hold no noise, and it must be the same on every load
                torch.default_generator.manual_seed(0)
                generator = cls([len(tensors[key]) for key in biases], len(tensors["style.1.bias"]), layers)
            generator.load_state_dict(generator.noises.state_dict(prefix="noises.") | tensors)
        except (AttributeError, KeyError, RuntimeError) as error:
            raise InputError(f"{file}: not a StyleGAN2 generator in the g_ema layout ({error})") from None
        return generator


def _smoothing(maps: Tensor) -> Tensor:
    """The depthwise kernel (C, 1, 4, 4) that fills the gaps in `maps` after doubling."""
    return _binomial(maps.dtype, maps.device).expand(maps.shape[1], 1, 4, 4)


@cache  # a GPU would stop for each copy of it
def _binomial(dtype: torch.dtype, device: torch.device) -> Tensor:
    taps = torch.tensor(TAPS, dtype=dtype, device=device) / 4
    return taps.outer(taps)
