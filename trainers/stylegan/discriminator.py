"""The generator's opponent, and the differentiable augmentations that keep it from memorising."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from trainers.teachers.stylegan import GAIN, SLOPE, Dense


class Conv(nn.Module):
    """A convolution with an equalised learning rate."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, gain: float = GAIN) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, size, size))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.scale, self.stride, self.padding = gain / math.sqrt(inputs * size**2), stride, (size - 1) // 2

    def forward(self, maps: Tensor) -> Tensor:
        return F.conv2d(maps, self.weight * self.scale, self.bias, self.stride, self.padding)


class Halving(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = Conv(inputs, inputs, 3), Conv(inputs, outputs, 4, stride=2, gain=1)
        self.skip = Conv(inputs, outputs, 1, gain=1 / GAIN)

    def forward(self, maps: Tensor) -> Tensor:
        detail = F.leaky_relu_(self.second(F.leaky_relu_(self.first(maps), SLOPE)), SLOPE)
        return detail + self.skip(F.avg_pool2d(maps, 2))


class Discriminator(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        """`widths` are the generator's: the channels at 4 pixels, 8, 16 and so on."""
        super().__init__()
        falling = widths[-2::-1]
        self.stem = Conv(3, falling[0], 4, stride=2)
        self.blocks = nn.Sequential(*(Halving(*pair) for pair in pairwise(falling)))
        self.last = Conv(widths[0] + 1, widths[0], 3)
        self.hidden, self.verdict = Dense(16 * widths[0], widths[0]), Dense(widths[0], 1)

    def forward(self, images: Tensor) -> Tensor:
        """(N, 3, S, S) → the logits (N,) that they are real."""
        maps = self.blocks(F.leaky_relu_(self.stem(images.contiguous(memory_format=torch.channels_last)), SLOPE))
        variety = (maps.float().var(0) + 1e-8).sqrt().mean().to(maps).expand(len(maps), 1, 4, 4)
        maps = F.leaky_relu_(self.last(torch.cat([maps, variety], 1)), SLOPE)
        return self.verdict(GAIN * F.leaky_relu(self.hidden(maps.flatten(1)), SLOPE))[:, 0].float()


def augment(images: Tensor) -> Tensor:
    """Random colours and shifts for all `images` (N, 3, S, S), after Zhao et al. (2020)."""
    count, size = len(images), images.shape[-1]
    brightness, saturation, contrast = torch.rand(3, count, 1, 1, 1, device=images.device) - 0.5
    images = torch.lerp(images.mean(1, keepdim=True), images, 1 + saturation)
    images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, 1 + contrast / 2) + brightness / 2
    shifts = torch.randint(-size // 8, size // 8 + 1, (count, 2)).tolist()
    return torch.stack([F.pad(image, (x, -x, y, -y)) for image, (x, y) in zip(images, shifts, strict=True)])


def augment_some(images: Tensor, probability: Tensor) -> Tensor:
    """ADA's changes of shape and colour (Karras et al. 2020) for `images` (N, 3, S, S), each with `probability`."""
    count = len(images)
    draws = torch.randn(9, count, device=images.device) * (torch.rand(9, count, device=images.device) < probability)
    angle, zoom, aspect, x, y = draws[:5]
    wide, high = (2 ** (0.2 * (zoom + sign * aspect)) for sign in (1, -1))
    cos, sin = angle.cos(), angle.sin()
    matrices = torch.stack([wide * cos, -wide * sin, x / 4, high * sin, high * cos, y / 4], 1).view(count, 2, 3)
    with torch.autocast(images.device.type, enabled=False):
        places = F.affine_grid(matrices, [*images.shape], align_corners=False)
    images = F.grid_sample(images, places, padding_mode="reflection", align_corners=False)
    brightness, contrast, saturation, hue = draws[5:, :, None, None, None]
    images = images.where(hue.abs() < 0.4, images.roll(1, 1).where(hue > 0, images.roll(-1, 1)))
    images = torch.lerp(images.mean(1, keepdim=True), images, 2**saturation)
    return images * 2 ** (contrast / 2) + brightness / 5
