"""Head boxes for any species: one small detector, run over an image pyramid and again on each candidate."""

import math
from collections.abc import Iterator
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
CANDIDATE = 0.2  # the first-pass score that earns a closer look
OBVIOUS = 0.9
CLOSE_UP = 1.7  # the closer look's field, in head widths
MAX_CANDIDATES = 1000
CHEAP_AREA = 150_000  # pixels; up to this, a small photo is searched a little finer than it must be
MARGIN = 4  # pixels around each level of the pyramid


class FinderConfig(ModelConfig):
    method: Literal["finder"] = "finder"
    encoder: EncoderConfig = EncoderConfig(down=((16, 0), (32, 0), (64, 1), (128, 2)), up=(64,))
    threshold: float = Field(default=0.65, gt=0, lt=1)


class Finder(Model):
    config: FinderConfig
    any_size = ("maps",)
    exported = ("maps", "scores", "offsets", "sides")

    def __init__(self, config: FinderConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config.encoder)
        self.head = nn.Conv2d(config.encoder.up[-1], 4, 1)
        with torch.no_grad():
            self.head.get_parameter("bias").copy_(torch.tensor([-3.0, 0, 0, 0]))  # most cells hold no head

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, H, W, 3) → for each of M cells, a logit (N, M), a head's centre (N, M, 2) and its side (N, M)."""
        logits, offsets, side = self._predict(images)
        return logits.flatten(1), self.cells(images) + offsets.flatten(2).mT, side.flatten(1)

    def maps(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, H, W, 3) → scores (N, h, w), zero but at their peaks; offsets (N, 2, h, w) from the cells; and sides."""
        logits, offsets, side = self._predict(images)
        return (logits.sigmoid() * (logits == F.max_pool2d(logits, 3, 1, 1)))[:, 0], offsets, side[:, 0]

    def judge(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The head in the middle of `crops` (N, S, S, 3): its centre (N, 2), its share of the crop, and its score."""
        (logits, centres, side), size = self(crops), self.config.crop_size
        logits = logits.masked_fill((self.cells(crops) - (size - 1) / 2).norm(dim=-1) > size / 6, -torch.inf)
        votes = (logits.softmax(1)[:, None] @ torch.cat([centres + 0.5, side[..., None]], -1))[:, 0] / size
        return 2 * votes[:, :2] - 1, votes[:, 2], logits.topk(4).values.sigmoid().mean(1)

    def _predict(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, offsets, side = self.head(self.encoder(images)).float().split([1, 2, 1], 1)
        return logits, offsets * TYPICAL / 2, side.clamp(-2, 2).exp() * TYPICAL

    def cells(self, images: Tensor) -> Tensor:
        """The centres (M, 2) of the output's cells, in the pixels of `images` (N, H, W, 3)."""
        stride = self.config.encoder.stride
        y, x = (torch.arange(0, side, stride, device=images.device) + (stride - 1) / 2 for side in images.shape[1:3])
        return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).flatten(0, 1)

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        return self.search(image, self.config.threshold)

    def search(self, image: Image.Image, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (N, 4) that score at least `threshold`, largest first, and their scores (N,)."""
        boxes, scores = _distinct(*self._sweep(image))
        if len(boxes):
            # An eye or an ear of an obvious head is not worth a look.
            within = intersections(boxes, boxes) > 0.9 * areas(boxes)[:, None]
            boxes, scores = self._look_closer(image, boxes[~np.tril(within & (scores > OBVIOUS), -1).any(1)])
        inside = intersections(boxes, np.array([[0, 0, *image.size]]))[:, 0] > 0
        # A box that shrank far below the sizes searched has slid onto a detail of something else.
        sure = (scores >= threshold) & inside & (sides(boxes) > smallest_head(*image.size) / 2)
        boxes, scores = _distinct(boxes[sure], scores[sure], nested=0.6)
        order = np.argsort(-sides(boxes), kind="stable")
        return boxes[order], scores[order]

    def _sweep(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """Candidates (N, 4) and scores (N,) from every scale."""
        boxes, scores, stride = [], [], self.config.encoder.stride
        for level, size in pyramid(image, self.config.encoder.deepest_stride):
            score, offset, side = (values[0] for values in self.run("maps", [level]))
            y, x = np.nonzero(score > CANDIDATE)
            centre = (np.c_[x, y] + 0.5) * stride + offset[:, y, x].T - MARGIN
            zoom = np.divide(image.size, size)
            boxes.append(boxes_at(centre * zoom - 0.5, side[y, x] * zoom.mean()))
            scores.append(score[y, x])
        return np.concatenate(boxes), np.concatenate(scores)

    def _look_closer(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate judged again, centred and at the size that the network sees best."""
        fields = squares(boxes, CLOSE_UP)
        centres, shares, scores = self.run("judge", [crop(image, field, self.config.crop_size) for field in fields])
        return boxes_at(to_photo(centres[:, None], fields)[:, 0], shares * sides(fields)), scores


def smallest_head(width: int, height: int) -> float:
    """The smallest head searched for, in pixels: 24 in a thumbnail, 45 at 1024×768, 88 at 4000×3000."""
    return 1.5 * (width * height) ** 0.25


def pyramid(image: Image.Image, multiple: int) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
    """Each scale of `image` as an array (H, W, 3), inside a margin and padded to a `multiple`, with its own size."""
    least = SMALLEST / smallest_head(*image.size)
    affordable = (CHEAP_AREA / (image.width * image.height)) ** 0.5
    scale, level = min(max(least, affordable), 1.2 * least, 4096 / max(image.size)), image
    while level is image or min(level.size) > LARGEST / 1.5:  # until a head larger than the frame would fit
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        if (factor := max(1, level.width // size[0])) > 1:
            level = level.reduce(factor)
        # Dropping a few pixels does a first pass no harm, and is several times faster than blending them.
        level = level.resize(
            size, Image.Resampling.NEAREST if 0.75 < size[0] / level.width <= 1 else Image.Resampling.BILINEAR
        )
        width, height = (math.ceil((side + 2 * MARGIN) / multiple) * multiple for side in size)
        canvas = Image.new("RGB", (width, height), PADDING)
        canvas.paste(level, (MARGIN, MARGIN))
        yield np.asarray(canvas), size
        scale /= PYRAMID_STEP


def _distinct(boxes: np.ndarray, scores: np.ndarray, nested: float = 1.1) -> tuple[np.ndarray, np.ndarray]:
    """Of boxes that overlap much, or share over `nested` of the smaller one, keep the best scored."""
    if len(boxes) < 2:
        return boxes, scores
    order = np.argsort(-scores, kind="stable")[:MAX_CANDIDATES]
    boxes, scores = boxes[order], scores[order]
    smaller = np.minimum.outer(areas(boxes), areas(boxes))
    clashes = (overlaps(boxes, boxes) > 0.4) | (intersections(boxes, boxes) > nested * smaller)
    keep = np.zeros(len(boxes), bool)
    for index, clash in enumerate(clashes):
        keep[index] = not (clash & keep).any()
    return boxes[keep], scores[keep]
