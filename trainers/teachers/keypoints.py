"""Generic keypoints with descriptors, from which self-training starts."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.augment import CONTEXT, plain_views
from zoo.nn.matching import maxima, sample

CORNER_SIZE = 64  # pixels across a box, at which corners are sought
SUPERPOINT_SIZE = 256
ZOOMS = (1, 1.3, 1.6)
SUPPRESSION = 12 / 128  # in crop coordinates


class Keypoints(NamedTuple):
    points: Tensor  # (N, P, 2) in crop coordinates, NaN where an image has fewer
    descriptors: Tensor  # unit vectors (N, P, C)

    @classmethod
    def join(cls, parts: list["Keypoints"], dim: int = 0) -> "Keypoints":
        return cls(*(torch.cat(values, dim) for values in zip(*parts, strict=True)))

    @classmethod
    def at(cls, points: Tensor, maps: Tensor) -> "Keypoints":
        """`points` (N, P, 2), described by `maps` (N, C, H, W)."""
        return cls(points.cpu(), F.normalize(sample(maps, points.nan_to_num().to(maps.device)).float(), dim=-1).cpu())

    def only(self, keep: Tensor) -> "Keypoints":
        """Those that `keep` (N, P) marks."""
        return self._replace(points=self.points.masked_fill(~keep[..., None], torch.nan))

    @property
    def present(self) -> Tensor:
        return self.points[..., 0].isfinite()


def corners(crops: Tensor, count: int, describe: Callable[[Tensor], Tensor]) -> Keypoints:
    """Shi and Tomasi's corners in stored `crops` (N, S, S, 3). `describe` turns those into maps over their boxes."""
    grey = plain_views(crops, crops.shape[1]).mean(-1)[:, None]
    grey = _smooth(F.interpolate(grey, CORNER_SIZE, mode="area"))
    dy, dx = torch.gradient(grey, dim=(2, 3))
    xx, yy, xy = (_smooth(_smooth(product)) for product in (dx * dx, dy * dy, dx * dy))
    strength = ((xx + yy) / 2 - torch.hypot((xx - yy) / 2, xy)).clamp(min=0).sqrt()[:, 0]
    strength = strength / (strength.amax((1, 2), keepdim=True) + 1)
    return Keypoints.at(maxima(strength, count, least=0.1, radius=2), describe(crops))


class SuperPoint:
    """DeTone, Malisiewicz and Rabinovich's detector, at three zooms."""

    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import SuperPointForKeypointDetection

        self.network = (
            SuperPointForKeypointDetection.from_pretrained(name, use_safetensors=True, use_kernels=False)
            .to(device)
            .eval()
        )

    @torch.no_grad()
    def __call__(self, crops: Tensor, count: int) -> Keypoints:
        """The `count` strongest, well-spaced keypoints within the boxes of stored `crops` (N, S, S, 3)."""
        grey = crops.to(self.network.device).float().mean(-1)[:, None].expand(-1, 3, -1, -1) / 255
        found = []
        for zoom in ZOOMS:
            size = round(zoom * CONTEXT * SUPERPOINT_SIZE / ZOOMS[-1] / 8) * 8
            output = self.network(F.interpolate(grey, size, mode="bilinear", antialias=True))
            points = CONTEXT * (2 * output.keypoints + 1 / size - 1)
            found.append((points, output.descriptors, output.scores * (points.abs().amax(-1) < 1)))
        points, descriptors, scores = (torch.cat(values, 1).cpu() for values in zip(*found, strict=True))
        points = F.pad(points, (0, 0, 0, 1))
        descriptors = F.pad(descriptors, (0, 0, 0, 1))
        scores = F.pad(scores, (0, 1))
        rows, chosen = torch.arange(len(crops))[:, None], []
        for _ in range(count):
            score, best = scores.max(1, keepdim=True)
            chosen.append(Keypoints(points[rows, best], descriptors[rows, best]).only(score > 0))
            scores = scores * ((points - points[rows, best]).norm(dim=-1) > SUPPRESSION)
        return Keypoints.join(chosen, dim=1)


def _smooth(maps: Tensor) -> Tensor:
    taps = maps.new_tensor([0.25, 0.5, 0.25])
    return F.conv2d(F.pad(maps, [1] * 4, mode="replicate"), taps.outer(taps)[None, None])
