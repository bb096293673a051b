"""A light decoder of a head's rotation, for any species, from a frozen backbone's features and the reader's results."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.encoder import Conv
from zoo.nn.matching import grid

WIDTH, HIDDEN = 48, 128
MARKS, SUMMARIES = 32, 3  # places that it finds for itself, and weighted means of the cells


class Orientation(NamedTuple):
    rotations: Tensor  # (N, 3, 3)
    logits: Tensor  # (N,): whether each is right
    marks: Tensor  # (N, MARKS, 2)


class PoseDecoder(nn.Module):
    """The head's axes are drawn as weighted sums of points, so that they turn as the picture does."""

    def __init__(self, inputs: int, patches: int, points: int) -> None:
        """A view is `patches` wide."""
        super().__init__()
        self.narrow, self.mix = Conv(inputs, WIDTH, kernel=1), Conv(WIDTH, WIDTH)
        self.places = nn.Parameter(torch.zeros(1, WIDTH, patches, patches))
        self.maps = nn.Conv2d(WIDTH, MARKS + SUMMARIES, 1)
        self.widen = nn.Conv2d(WIDTH, WIDTH, 1)
        self.splits = [3 * (points + MARKS), 3, 1]
        # As convolutions, these are trained and stored like the other kernels.
        self.first = nn.Conv2d(WIDTH * SUMMARIES + 4 * points + 2 * MARKS, HIDDEN, 1)
        self.second, self.last = nn.Conv2d(HIDDEN, HIDDEN, 1), nn.Conv2d(HIDDEN, sum(self.splits), 1)

    def forward(self, tokens: Tensor, points: Tensor, scores: Tensor, visible: Tensor) -> Orientation:
        """`tokens` (N, h, w, inputs); the reader's `points` (N, K, 2), their `scores` and `visible` chances (N, K)."""
        cells = (self.narrow(tokens.permute(0, 3, 1, 2)) + self.places).relu()
        cells = (cells + self.mix(cells)).relu()
        marks, focus = self.maps(cells).float().flatten(2).softmax(2).split([MARKS, SUMMARIES], 1)
        summaries = focus @ self.widen(cells).relu().flatten(2).mT
        with torch.autocast(tokens.device.type, enabled=False):
            marks = marks @ grid(tokens.shape[1], tokens.device)
            centre = marks.mean(1, keepdim=True)
            places = torch.cat([(points - centre) * scores[..., None], marks - centre], 1)
            places = places / ((marks - centre).square().mean((1, 2), keepdim=True) + 1e-3).sqrt()
            facts = torch.cat([summaries.float().flatten(1), places.flatten(1), scores, visible], 1)
            hidden = F.gelu(self.first(facts[..., None, None]))
            hidden = hidden + F.gelu(self.second(hidden))
            shares, away, logits = self.last(hidden).flatten(1).split(self.splits, 1)
            across, down = (places.mT @ shares.unflatten(1, (-1, 3)) / places.shape[1] * 4).unbind(1)
            away = F.normalize(away + across.cross(down, dim=1))
            down = F.normalize(away.cross(across + down.cross(away, dim=1), dim=1))
        return Orientation(torch.stack([down.cross(away, dim=1), down, away], 1), logits[:, 0], marks)
