"""A light decoder of any scheme's points, from a backbone's features and what a `faces` model reads in them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.decoders import FEATURE_LIMIT
from zoo.nn.matching import SHARPNESS, favour, grid, normalised, peaks
from zoo.store.configs import DecoderSizes

FINE = 32  # channels at half a token
MODES = 80
REACH = 0.25  # in a view's coordinates: what lies further from a map's mode hardly moves its point


class PointMaps(NamedTuple):
    heatmaps: Tensor  # (N, K, H, W), log-probabilities
    visible: Tensor  # (N, K), logits
    belief: Tensor  # (N,), the logit of there being a subject


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread, self.norm = nn.Conv2d(width, width, 3, padding=1), nn.LayerNorm(width)
        self.mix, self.whole = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        spread = self.spread(x) + self.whole(x.mean((2, 3), keepdim=True))
        return x + self.mix(self.norm(spread.permute(0, 2, 3, 1)).permute(0, 3, 1, 2).relu())


class PointDecoder(nn.Module):
    """Each point's map is a linear detector, plus what a few blocks add, near where the base's points suggest it is."""

    PER_POINT = ("coarse", "fine", "descriptors", "seen", "inherited")  # the layers with a row for each point

    anchors: Tensor  # (2K, 2(B + 1) + 1), from the base's points to where each of ours is expected
    leeway: Tensor  # (K,), how far each may be from there
    modes: Tensor  # (2K, M), the ways in which they stray from there together

    def __init__(self, sizes: DecoderSizes, points: int) -> None:
        super().__init__()
        inputs, tokens, channels, marks, width = sizes.inputs, sizes.tokens, sizes.channels, sizes.marks, sizes.width
        self.reduce = nn.Conv2d(inputs, tokens, 1).requires_grad_(False)  # to the principal components
        self.narrow = nn.Conv2d(tokens + channels + 2, width, 1)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(sizes.blocks)))
        self.widen = nn.Conv2d(width, 4 * FINE, 1)
        self.coarse, self.fine = nn.Conv2d(tokens, points, 1, bias=False), nn.Conv2d(FINE, points, 1, bias=False)
        self.descriptors = nn.Conv2d(channels, points, 1, bias=False)
        self.seen, self.inherited = nn.Linear(width, points), nn.Linear(marks, points + 1)
        self.focus, self.presence = nn.Conv2d(width, 1, 1), nn.Linear(width, 1)
        self.register_buffer("anchors", torch.zeros(2 * points, 2 * marks + 1))
        self.register_buffer("leeway", torch.ones(points))
        self.register_buffer("modes", torch.zeros(2 * points, min(MODES, 2 * points)))

    def tokens(self, features: Tensor) -> Tensor:
        """(N, h, w, F) → (N, h, w, D)"""
        return self.reduce(features.clamp(-FEATURE_LIMIT, FEATURE_LIMIT).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def expected(self, marks: Tensor) -> Tensor:
        """The base's `marks` (N, B + 1, 3) → (N, K, 2)"""
        return (F.pad(marks[..., :2].flatten(1), (0, 1), value=1.0) @ self.anchors.T).unflatten(1, (-1, 2))

    def forward(self, tokens: Tensor, embedding: Tensor, marks: Tensor) -> PointMaps:
        """`tokens` (N, h, w, D), the base's `embedding` (N, 2h, 2w, C), and its `marks` (N, B + 1, 3)."""
        tokens, embedding = tokens.permute(0, 3, 1, 2), embedding.permute(0, 3, 1, 2)
        axis = torch.linspace(-2, 2, tokens.shape[2], device=tokens.device, dtype=tokens.dtype)
        places = torch.stack(torch.meshgrid(axis, axis, indexing="xy")).expand(tokens.shape[0], -1, -1, -1)
        cells = torch.cat([x.permute(0, 2, 3, 1) for x in (tokens, 4 * F.avg_pool2d(embedding, 2), places)], 3)
        hidden = self.blocks(self.narrow(cells.permute(0, 3, 1, 2)))
        logits = self.fine(F.pixel_shuffle(self.widen(hidden), 2)) + self.descriptors(SHARPNESS * embedding)
        logits = logits + F.interpolate(self.coarse(tokens), scale_factor=2, mode="bilinear")
        with torch.autocast(tokens.device.type, enabled=False):
            heatmaps = normalised(favour(logits.float().contiguous(), self.expected(marks), self.leeway[:, None, None]))
            flat = hidden.float().flatten(2).mT
            at_points = F.avg_pool2d(heatmaps.detach().exp(), 2).flatten(2) @ (4 * flat)
            pooled = (self.focus(hidden.float()).flatten(2).softmax(2) @ flat)[:, 0]
            inherited = self.inherited(marks[..., 2].clamp(1e-3, 1 - 1e-3).logit())
            visible = inherited[:, :-1] + (at_points * self.seen.weight).sum(2) + self.seen.bias
            return PointMaps(heatmaps, visible, inherited[:, -1] + self.presence(pooled)[:, 0])


def estimates(heatmaps: Tensor) -> tuple[Tensor, Tensor]:
    """Log-probabilities (N, K, H, H) → the points (N, K, 2), and each map's second moments around its (N, K, 2, 2)."""
    cells = grid(heatmaps.shape[-1], heatmaps.device)
    points = favour(heatmaps, peaks(heatmaps)[0], REACH).flatten(2).softmax(2) @ cells
    offsets = cells - points[:, :, None]
    return points, (offsets * heatmaps.flatten(2).exp()[..., None]).mT @ offsets
