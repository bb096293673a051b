"""Random changes of shape and look, on whole batches."""

import math
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.geometry import PADDING
from zoo.matching import grid, sample


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def chance(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape) < probability


class Warp(NamedTuple):
    """view point ↦ (point + bend(point)) @ matrix + shift, in the source's crop coordinates."""

    matrix: Tensor  # (N, 2, 2)
    shift: Tensor  # (N, 1, 2)
    bend: Tensor  # (N, 2, G, G)

    @classmethod
    def random(cls, count: int, strength: float, mirrored: bool, device: torch.device) -> Self:
        """`strength` scales the stretching and bending that stand in for other species' head shapes."""
        angle = torch.randn(count) * torch.where(chance(0.12, count), 1.0, 0.25)
        turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], 1).view(count, 2, 2)
        stretch = torch.linalg.matrix_exp(strength * 0.09 * torch.randn(count, 2, 2))
        zoom = uniform(math.log(0.8), math.log(1.3), count, 1, 1).exp()
        matrix = turn @ stretch * zoom * torch.tensor([[-1.0 if mirrored else 1.0], [1.0]])
        bend = strength * uniform(0, 1, count, 1, 1, 1) * uniform(-0.13, 0.13, count, 2, 5, 5)
        return cls(matrix.to(device), 0.09 * torch.randn(count, 1, 2).to(device), bend.to(device))

    def render(self, images: Tensor, context: float, size: int) -> Tensor:
        """`images` (N, S, S, 3) that span `context` box widths → float views (N, 3, size, size)."""
        bend = F.interpolate(self.bend, size, mode="bilinear").flatten(2).mT
        points = ((grid(size, images.device) + bend) @ self.matrix + self.shift) / context
        padding = self.shift.new_tensor(PADDING)[:, None, None]
        pixels = images.permute(0, 3, 1, 2).float().sub_(padding)
        return F.grid_sample(pixels, points.view(-1, size, size, 2), align_corners=False).add_(padding)

    def to_view(self, points: Tensor) -> Tensor:
        """Where the source's `points` (N, K, 2) lie in the views."""
        straight = found = (points - self.shift) @ self.matrix.inverse()
        for _ in range(6):  # the bend is gentle, so fixed-point iteration inverts it
            found = straight - sample(self.bend, found)
        return found


def recolour(images: Tensor) -> Tensor:
    """Other light, coat colours, sharpness and noise for float `images` (N, 3, H, W), from 0 to 255."""
    count, device = len(images), images.device
    shuffled = torch.eye(3)[torch.rand(count, 3).argsort(1)]
    mix = torch.where(chance(0.15, count, 1, 1), shuffled, torch.eye(3))
    saturation = uniform(0.5, 1.4, count, 1, 1) * chance(0.85, count, 1, 1)
    mix = (saturation * mix + (1 - saturation) / 3) * uniform(0.88, 1.12, count, 3, 1)
    contrast = uniform(-0.6, 0.3, count, 1, 1).exp()
    offset = 120 * (1 - contrast) * uniform(0, 1.5, count, 1, 1) + uniform(-15, 15, count, 1, 1)
    images = torch.baddbmm(offset.to(device), (mix * contrast).to(device), images.flatten(2)).view(images.shape)
    for index, draw in enumerate(torch.rand(count).tolist()):
        image = images[index : index + 1]
        if draw < 0.15:
            small = F.interpolate(image, scale_factor=0.3 + 3 * draw, mode="bilinear", antialias=True)
            image.copy_(F.interpolate(small, image.shape[2:], mode="bilinear"))
        elif draw < 0.25:
            image.add_(torch.randn_like(image[:, :1]), alpha=50 * draw)
        elif draw < 0.45:  # patches of shade, or of another coat colour
            image.mul_(F.interpolate(uniform(0.35, 1.4, 1, 1, 6, 6).to(device), image.shape[2:], mode="bilinear"))
    return images.clamp_(0, 255)


def occlude(images: Tensor, probability: float) -> Tensor:
    """Cover a part of some `images` (N, 3, S, S), in place, with the corner of another."""
    size = images.shape[-1]
    for index in chance(probability, len(images)).nonzero()[:, 0].tolist():
        height, width = torch.randint(size // 8, size // 3, (2,)).tolist()
        top, left = torch.randint(0, size - size // 3, (2,)).tolist()
        images[index, :, top : top + height, left : left + width] = images[index - 1, :, -height:, :width].clone()
    return images
