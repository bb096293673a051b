"""Light networks that read a frozen backbone's features: one finds heads, and one reads a head."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.adapter import Attend
from zoo.nn.encoder import Conv, Residual

FEATURE_LIMIT = 8  # a few channels stray further, and the trainer's cache does not hold that
ROLLS = 12  # equal steps around the circle, from upright


class Trunk(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.narrow, self.blocks = Conv(inputs, width, kernel=1), nn.ModuleList(Residual(width) for _ in range(2))

    def stem(self, features: Tensor) -> Tensor:
        """(N, h, w, inputs) → (N, width, h, w)"""
        return self.blocks[0](self.narrow(features.clamp(-FEATURE_LIMIT, FEATURE_LIMIT).permute(0, 3, 1, 2)).relu_())


class Scan(NamedTuple):
    """For each half patch of N pictures, the head whose centre may be there. Lengths are in half patches."""

    logits: Tensor  # (N, 1, H, W)
    offsets: Tensor  # (N, 2, H, W), from the cell to the centre, in sides of the head
    log_sides: Tensor  # (N, 1, H, W)
    rolls: Tensor  # (N, ROLLS, H, W), logits


class CentreMaps(nn.Conv2d):
    """A finder's last layer."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 4 * (4 + ROLLS), 1)
        with torch.no_grad():
            self.weight.mul_(0.2)
            self.get_parameter("bias").zero_()[:4] = -4  # most cells hold no head

    def scan(self, features: Tensor) -> Scan:
        """From (N, width, h, w)."""
        logits, offsets, log_sides, rolls = F.pixel_shuffle(self(features).float(), 2).split([1, 2, 1, ROLLS], 1)
        return Scan(logits, offsets / 4, log_sides + 2, rolls)


class FinderDecoder(Trunk):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width)
        self.head = CentreMaps(width)

    def forward(self, features: Tensor) -> Scan:
        return self.head.scan(self.blocks[1](self.stem(features)))


class Reading(NamedTuple):
    """Of the head in the middle of each of N views. All but the last two are logits."""

    heatmaps: Tensor  # (N, K + 1, H, W): each point, then the centre of the head's box
    visible: Tensor  # (N, K)
    head: Tensor  # (N,): whether there is one at all
    kinds: Tensor  # (N, kinds)
    rolls: Tensor  # (N, ROLLS)
    log_side: Tensor  # (N,): of its box, in widths of the view
    embedding: Tensor  # (N, C, H, W), unit vectors


class HeadDecoder(Trunk):
    def __init__(self, inputs: int, width: int, patches: int, points: int, kinds: int, channels: int) -> None:
        """A view is `patches` wide, and its maps twice that."""
        super().__init__(inputs, width)
        fine, self.splits = width // 2, [points, 1, kinds, ROLLS, 1]
        # Place tells the head in the middle from its neighbour; attention, the left eye from the right.
        self.places = nn.Parameter(0.2 * torch.randn(patches**2, width))
        self.attend = Attend(width)
        self.widen, self.mix = Conv(width, 4 * fine, kernel=1), Conv(fine, fine)
        self.maps = nn.Conv2d(fine, 2 * points + 1, 1)
        self.focus = nn.Linear(width, 1)
        self.summary = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, sum(self.splits)))
        self.coarse_embedding, self.fine_embedding = nn.Conv2d(width, channels, 1), nn.Conv2d(fine, channels, 1)

    def forward(self, features: Tensor) -> Reading:
        return self.from_stem(self.stem(features))

    def from_stem(self, stem: Tensor) -> Reading:
        points = self.splits[0]
        tokens = self.attend(stem.flatten(2).transpose(1, 2) + self.places)
        coarse = self.blocks[1](tokens.unflatten(1, stem.shape[2:]).permute(0, 3, 1, 2))
        shuffled = F.pixel_shuffle(self.widen(coarse), 2).relu()
        fine = (shuffled + self.mix(shuffled)).relu()
        heatmaps, seen = self.maps(fine).float().split([points + 1, points], 1)
        tokens = coarse.flatten(2).transpose(1, 2)
        pooled = torch.cat([tokens.mean(1), (self.focus(tokens).softmax(1) * tokens).sum(1)], 1)
        visible, head, kinds, rolls, log_side = self.summary(pooled).float().split(self.splits, 1)
        visible = visible + (heatmaps[:, :points].detach().flatten(2).softmax(2) * seen.flatten(2)).sum(2)
        smooth = F.interpolate(self.coarse_embedding(coarse), scale_factor=2, mode="bilinear")
        vectors = F.normalize((smooth + self.fine_embedding(fine)).float().permute(0, 2, 3, 1), dim=-1)
        return Reading(2 * heatmaps, visible, head[:, 0], kinds, rolls, log_side[:, 0] / 4, vectors.permute(0, 3, 1, 2))
