"""Random changes of shape and look, on whole batches."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from zoo.geometry.boxes import squares
from zoo.geometry.crops import PADDING, crop
from zoo.nn.matching import grid, sample

CONTEXT = 1.5  # box widths in a stored crop, which leaves room to turn and zoom out
OUT_OF_VIEW = 99.0  # a coordinate that the losses leave out


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def chance(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape) < probability


def rotations(angles: Tensor) -> Tensor:
    """(N,), in radians → (N, 2, 2), for points in rows."""
    return torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], 1).view(-1, 2, 2)


class Warp(NamedTuple):
    """view point ↦ (point + bend(point)) @ matrix + shift, in the source's crop coordinates."""

    matrix: Tensor  # (N, 2, 2)
    shift: Tensor  # (N, 1, 2)
    bend: Tensor  # (N, 2, G, G)

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(torch.eye(2).expand(count, 2, 2), torch.zeros(count, 1, 2), torch.zeros(count, 2, 2, 2))

    @classmethod
    def random(cls, count: int, strength: float, mirrored: bool, device: torch.device, upright: bool = True) -> Self:
        """`strength` scales the stretching and bending that stand in for other species' head shapes."""
        angle = torch.randn(count) * torch.where(chance(0.12, count), 1.0, 0.25)
        angle = angle if upright else uniform(-math.pi, math.pi, count)
        stretch = torch.linalg.matrix_exp(strength * 0.09 * torch.randn(count, 2, 2))
        zoom = uniform(math.log(0.8), math.log(1.3), count, 1, 1).exp()
        matrix = rotations(angle) @ stretch * zoom * torch.tensor([[-1.0 if mirrored else 1.0], [1.0]])
        bend = strength * (uniform(0, 1, count, 1, 1, 1) * uniform(-0.11, 0.11, count, 2, 5, 5))
        # Symmetric bends give wide-set eyes, narrow muzzles and the like.
        build = strength * uniform(0, 1, count, 1, 1, 1) * uniform(-0.09, 0.09, count, 2, 8, 8)
        build = build + build.flip(3) * torch.tensor([-1, 1])[:, None, None]
        bend = F.interpolate(bend, 16, mode="bicubic") + F.interpolate(build, 16, mode="bilinear")
        return cls(matrix.to(device), 0.09 * torch.randn(count, 1, 2).to(device), bend.to(device))

    def to(self, device: torch.device) -> "Warp":
        return Warp(*(part.to(device) for part in self))

    def render(self, images: Tensor, context: float, size: int) -> Tensor:
        """`images` (N, S, S, 3) that span `context` box widths → float views (N, 3, size, size)."""
        bend = F.interpolate(self.bend, size, mode="bilinear").flatten(2).mT
        points = ((grid(size, images.device) + bend) @ self.matrix + self.shift) / context
        padding = self.shift.new_tensor(PADDING)[:, None, None]
        pixels = images.permute(0, 3, 1, 2) - padding
        return F.grid_sample(pixels, points.view(-1, size, size, 2), align_corners=False).add_(padding)

    def to_source(self, points: Tensor) -> Tensor:
        """Where the views' `points` (N, K, 2) lie in the source."""
        return (points + sample(self.bend, points)) @ self.matrix + self.shift

    def to_view(self, points: Tensor) -> Tensor:
        """Where the source's `points` (N, K, 2) lie in the views; out of view in the rare place that folds."""
        straight = found = (points - self.shift) @ self.matrix.inverse()
        for _ in range(10):  # fixed-point iteration
            found, before = straight - sample(self.bend, found), found
        return found.masked_fill((found - before).abs().amax(-1, keepdim=True) > 0.004, OUT_OF_VIEW)


def mirrored_points(points: Tensor, partners: list[int]) -> Tensor:
    """The labels (N, K, 2) for a mirrored view: each point's partner, or out of view where that is -1."""
    return points[:, partners].masked_fill(points.new_tensor(partners)[:, None] < 0, OUT_OF_VIEW)


def context_crop(image: Image.Image, box: np.ndarray, crop_size: int) -> np.ndarray:
    """The crop that is stored for a face: (S, S, 3), at the scale at which its box is `crop_size` wide."""
    return crop(image, squares(box, CONTEXT), round(CONTEXT * crop_size))


def plain_views(crops: Tensor, size: int) -> Tensor:
    """Stored crops (N, S, S, 3) → just their boxes, as a model sees them in use: (N, size, size, 3)."""
    return Warp.none(len(crops)).to(crops.device).render(crops, CONTEXT, size).permute(0, 2, 3, 1)


def typical_views(crops: Tensor, size: int) -> Tensor:
    """`plain_views` of a few hundred of `crops`, spread evenly."""
    return plain_views(crops[:: max(1, len(crops) // 300)], size)


def recolour(images: Tensor, coats: bool = False, sharpness: float = 0.3) -> Tensor:
    """Other light, colours, sharpness and noise for float `images` (N, 3, H, W), from 0 to 255.

    `coats` adds the patterns and textures that stand in for other species'. `sharpness` is the least
    share of its resolution that a blurred image keeps.
    """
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
            small = F.interpolate(image, scale_factor=sharpness + 3 * draw, mode="bilinear", antialias=True)
            image.copy_(F.interpolate(small, image.shape[2:], mode="bilinear"))
        elif draw < 0.25:
            image.add_(torch.randn_like(image[:, :1]), alpha=50 * draw)
        elif draw < 0.45:  # patches of shade, or of another coat colour
            image.mul_(F.interpolate(uniform(0.35, 1.4, 1, 1, 6, 6).to(device), image.shape[2:], mode="bilinear"))
        elif coats and draw < 0.55:  # a dark face with pale eyes, or the reverse
            image.lerp_(
                255 - image, F.interpolate(chance(0.5, 1, 1, 3, 3).float().to(device), image.shape[2:], mode="bilinear")
            )
        elif coats and draw < 0.7:  # another coat's texture, from the fine detail of the next image
            other = images[index - 1, None].transpose(2, 3).mean(1, keepdim=True)
            image.add_(other - F.avg_pool2d(other, 7, 1, 3, count_include_pad=False), alpha=0.8)
    return images.clamp_(0, 255)


def occlude(images: Tensor, probability: float) -> Tensor:
    """Cover a part of some `images` (N, 3, S, S), in place, with the corner of another."""
    size = images.shape[-1]
    for index in chance(probability, len(images)).nonzero()[:, 0].tolist():
        height, width = torch.randint(size // 8, size // 3, (2,)).tolist()
        top, left = torch.randint(0, size - size // 3, (2,)).tolist()
        images[index, :, top : top + height, left : left + width] = images[index - 1, :, -height:, :width].clone()
    return images
