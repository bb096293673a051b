"""Head boxes for any species: one small detector, run over an image pyramid and again on each candidate."""

import math
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pydantic import Field
from torch import Tensor, nn

from zoo.geometry import PADDING, areas, boxes_at, crop, intersections, overlaps, sides, squares, to_photo
from zoo.models.base import Model
from zoo.models.encoder import Encoder, EncoderConfig
from zoo.models.stored import ModelConfig

SMALLEST, TYPICAL, LARGEST = 20, 48, 104  # head sizes that the network knows, in its input's pixels
PYRAMID_STEP = 2.5
CANDIDATE = 0.15  # the first-pass score that earns a closer look
CLOSE_UP = 1.7  # the closer look's field, in head widths
MAX_CANDIDATES = 1000
GAP = 16  # pixels between pyramid levels on their shared canvas


class FinderConfig(ModelConfig):
    method: Literal["finder"] = "finder"
    encoder: EncoderConfig = EncoderConfig(down=((16, 0), (32, 0), (64, 1), (128, 2)), up=(64,))
    threshold: float = Field(default=0.65, gt=0, lt=1)


class Finder(Model):
    config: FinderConfig

    def __init__(self, config: FinderConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config.encoder)
        self.head = nn.Conv2d(config.encoder.up[-1], 4, 1)
        with torch.no_grad():
            self.head.get_parameter("bias").copy_(torch.tensor([-3.0, 0, 0, 0]))  # most cells hold no head

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, H, W, 3) → for each of M cells, a logit (N, M), a head's centre (N, M, 2) and its side (N, M)."""
        maps = self.head(self.encoder(images)).float().flatten(2).mT
        centres = self.cells(images) + maps[..., 1:3] * TYPICAL / 2
        return maps[..., 0], centres, maps[..., 3].clamp(-2, 2).exp() * TYPICAL

    def cells(self, images: Tensor) -> Tensor:
        """The centres (M, 2) of the output's cells, in the pixels of `images` (N, H, W, 3)."""
        stride = self.config.encoder.stride
        y, x = (torch.arange(0, side, stride, device=images.device) + (stride - 1) / 2 for side in images.shape[1:3])
        return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).flatten(0, 1)

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        return self.search(image, self.config.threshold)

    @torch.inference_mode()
    def search(self, image: Image.Image, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (N, 4) that score at least `threshold`, largest first, and their scores (N,)."""
        boxes, scores = _distinct(*self._sweep(image))
        if len(boxes):
            boxes, scores = self._look_closer(image, boxes)
        inside = intersections(boxes, np.array([[0, 0, *image.size]]))[:, 0] > 0
        # A box that shrank far below the sizes searched has slid onto a detail of something else.
        sure = (scores >= threshold) & inside & (sides(boxes) > smallest_head(*image.size) / 2)
        boxes, scores = _distinct(boxes[sure], scores[sure], nested=0.6)
        order = np.argsort(-sides(boxes), kind="stable")
        return boxes[order], scores[order]

    def _sweep(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """Candidates (N, 4) and scores (N,) from every scale, in one pass of the network."""
        canvas, frames = _pyramid(image, self.config.encoder.deepest_stride)
        logits, centres, side = self(next(self._stacks([canvas])))
        scores = logits.sigmoid().view(1, len(canvas) // self.config.encoder.stride, -1)
        hits = ((scores == F.max_pool2d(scores, 3, 1, 1)) & (scores > CANDIDATE)).flatten()
        score, centre, size = (values[hits].cpu().numpy() for values in (scores.flatten(), centres[0], side[0]))
        beyond = np.maximum(frames[:, :2] - centre[:, None], centre[:, None] - frames[:, 2:]).max(-1)
        frame = frames[beyond.argmin(1)]
        zoom = np.array(image.size) / (frame[:, 2:] - frame[:, :2])
        return boxes_at((centre + 0.5 - frame[:, :2]) * zoom - 0.5, size * zoom.mean(1)), score

    def _look_closer(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate judged again, centred and at the size that the network sees best."""
        fields, size, results = squares(boxes, CLOSE_UP), self.config.crop_size, []
        for stack in self._stacks([crop(image, field, size) for field in fields]):
            logits, centres, side = self(stack)
            off_centre = (self.cells(stack) - (size - 1) / 2).norm(dim=-1) > size / 6
            logits = logits.masked_fill(off_centre, -torch.inf)
            votes = logits.softmax(1)[:, None] @ torch.cat([centres, side[..., None]], -1)
            results.append(torch.cat([votes[:, 0], logits.topk(4).values.sigmoid().mean(1, keepdim=True)], 1))
        found = torch.cat(results).cpu().numpy()
        centre = to_photo((found[:, None, :2] + 0.5) / size * 2 - 1, fields)[:, 0]
        return boxes_at(centre, found[:, 2] / size * sides(fields)), found[:, 3]


def smallest_head(width: int, height: int) -> float:
    """The smallest head searched for, in pixels: 24 in a thumbnail, 45 at 1024×768, 88 at 4000×3000."""
    return 1.5 * (width * height) ** 0.25


def _pyramid(image: Image.Image, multiple: int) -> tuple[np.ndarray, np.ndarray]:
    """All scales of `image` on one canvas (H, W, 3), and the pixel edges (L, 4) of each."""
    scale = min(1.2 * SMALLEST / smallest_head(*image.size), 4096 / max(image.size))
    levels: list[Image.Image] = []
    level = image
    while not levels or min(level.size) > LARGEST / 1.5:  # until a head larger than the frame would fit
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        level = level.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.5)
        levels.append(level)
        scale /= PYRAMID_STEP
    # The smaller levels line up along the largest one's longer side.
    along = int(image.height > image.width)
    corners, corner = [np.full(2, GAP // 2)], np.full(2, GAP // 2)
    corner[1 - along] += levels[0].size[1 - along] + GAP
    for level in levels[1:]:
        corners.append(corner.copy())
        corner[along] += level.size[along] + GAP
    frames = np.array([[*corner, *(corner + level.size)] for corner, level in zip(corners, levels, strict=True)])
    width, height = (math.ceil((edge + GAP // 2) / multiple) * multiple for edge in frames[:, 2:].max(0))
    canvas = Image.new("RGB", (width, height), PADDING)
    for level, frame in zip(levels, frames.tolist(), strict=True):
        canvas.paste(level, (frame[0], frame[1]))
    return np.asarray(canvas), frames


def _distinct(boxes: np.ndarray, scores: np.ndarray, nested: float = 1.1) -> tuple[np.ndarray, np.ndarray]:
    """Of boxes that overlap much, or share over `nested` of the smaller one, keep the best scored."""
    order = np.argsort(-scores, kind="stable")[:MAX_CANDIDATES]
    boxes, scores = boxes[order], scores[order]
    smaller = np.minimum.outer(areas(boxes), areas(boxes))
    clashes = (overlaps(boxes, boxes) > 0.4) | (intersections(boxes, boxes) > nested * smaller)
    keep = np.zeros(len(boxes), bool)
    for index, clash in enumerate(clashes):
        keep[index] = not (clash & keep).any()
    return boxes[keep], scores[keep]
