"""Head boxes for any species: one small detector, run over an image pyramid and again on each candidate."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from zoo.geometry import areas, boxes_at, crop, intersections, overlaps, sides, squares, to_photo
from zoo.models.base import Model
from zoo.models.encoder import Encoder, EncoderConfig
from zoo.models.stored import ModelConfig

SMALLEST, TYPICAL, LARGEST = 20, 48, 104  # head sizes that the network knows, in its input's pixels
PYRAMID_STEP = 2.5
CANDIDATE = 0.3  # the first-pass score that earns a closer look
OBVIOUS = 0.9
NESTED = 0.58  # of the smaller box; two that share more show one head
SAME = 0.6  # intersection over union, from which a second look would see nothing new
AGAIN = 0.2
ROUNDS = 4
SAMPLES = 3  # each way, in a pixel of the search
SAMPLE_GAP = 2.5  # pixels between those that the first pass reads, where it can
CLOSE_UP = 1.7  # the closer look's field, in head widths
MAX_CANDIDATES = 1000
CHEAP_AREA = 150_000  # pixels; up to this, a small photo is searched a little finer than it must be
MARGIN = 4  # pixels around each level of the pyramid


class FinderConfig(ModelConfig):
    method: Literal["finder"] = "finder"
    encoder: EncoderConfig = EncoderConfig(down=((16, 0), (32, 0), (64, 1), (128, 2)), up=(64,))
    scout: EncoderConfig | None = None  # a smaller network that takes over the first pass
    box_scale: PositiveFloat = 1  # below 1, it takes away a margin that the training boxes had
    threshold: float = Field(default=0.65, gt=0, lt=1)


class Finder(Model):
    config: FinderConfig
    any_size = ("maps",)
    exported = ("maps", "scores", "offsets", "sides")

    def __init__(self, config: FinderConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config.encoder)
        self.head = nn.Conv2d(config.encoder.up[-1], 4, 1)
        self.scout = Finder(FinderConfig(encoder=config.scout)) if config.scout else None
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
        boxes, scores = self.search(image, self.config.threshold)
        return distinct(boxes, scores, scores)

    def search(self, image: Image.Image, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (N, 4) that score at least `threshold`, perhaps several of one head, and their scores (N,)."""
        boxes, scores = self._examine(image, (self.scout or self).sweep(image))
        inside = (boxes[:, 2:] > 0).all(1) & (boxes[:, :2] < image.size).all(1)
        # A box that shrank far below the sizes searched has slid onto a detail of something else.
        keep = (scores >= threshold) & inside & (sides(boxes) > smallest_head(*image.size) / 2)
        return squares(boxes[keep], self.config.box_scale), scores[keep]

    def sweep(self, image: Image.Image) -> np.ndarray:
        """The first pass: candidates (N, 4) from every scale, best first."""
        boxes, scores, stride = [], [], self.config.encoder.stride
        for level, zoom in pyramid(image, self.config.encoder.deepest_stride):
            score, offset, side = (values[0] for values in self.run("maps", [level]))
            y, x = np.nonzero(score > CANDIDATE)
            centre = (np.stack([x, y], 1) + 0.5) * stride + offset[:, y, x].T - MARGIN
            boxes.append(boxes_at(centre * zoom - 0.5, side[y, x] * zoom))
            scores.append(score[y, x])
        return np.concatenate(boxes)[np.argsort(-np.concatenate(scores), kind="stable")[:MAX_CANDIDATES]]

    def _examine(self, image: Image.Image, waiting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes and scores for candidates (N, 4), in rounds: the parts of an obvious head need no look."""
        seen, boxes, scores = np.empty((0, 4)), np.empty((0, 4)), np.empty(0)
        for _ in range(ROUNDS):
            if len(waiting) == 0:
                break
            now = _apart(waiting)
            found, marks = self._look_closer(image, waiting[now])
            seen, boxes, scores = map(np.concatenate, ([seen, waiting[now]], [boxes, found], [scores, marks]))
            # A look that was far off centre gives a poor score, but points to a better place.
            waiting = np.concatenate([found[(marks > AGAIN) & (marks <= OBVIOUS)], waiting[~now]])
            if len(waiting):
                within = intersections(waiting, boxes[scores > OBVIOUS]) > NESTED * areas(waiting)[:, None]
                waiting = waiting[~within.any(1) & (overlaps(waiting, seen).max(1) < SAME)]
        return boxes, scores

    def _look_closer(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate judged again, centred and at the size that the network sees best."""
        fields = squares(boxes, CLOSE_UP)
        crops = [crop(image, field, self.config.crop_size, SAMPLES) for field in fields]
        centres, shares, scores = self.run("judge", crops)
        return boxes_at(to_photo(centres[:, None], fields)[:, 0], shares * sides(fields)), scores


def smallest_head(width: int, height: int) -> float:
    """The smallest head searched for, in pixels: 24 in a thumbnail, 45 at 1024×768, 88 at 4000×3000."""
    return 1.5 * (width * height) ** 0.25


def pyramid(image: Image.Image, multiple: int) -> Iterator[tuple[np.ndarray, float]]:
    """Each scale of `image` (H, W, 3), inside a margin and padded to a `multiple`, and the width of its pixels."""
    coarsest = smallest_head(*image.size) / SMALLEST
    affordable = (image.width * image.height / CHEAP_AREA) ** 0.5
    zoom = finest = max(min(coarsest, affordable), coarsest / 1.2, max(image.size) / 4096)
    while zoom == finest or min(image.size) / zoom > LARGEST / 1.5 / PYRAMID_STEP:  # until a head may fill the frame
        width, height = (math.ceil((side / zoom + 2 * MARGIN) / multiple) * multiple for side in image.size)
        field = (np.array([0, 0, width, height]) - MARGIN) * zoom - 0.5
        yield crop(image, field, (width, height), min(SAMPLES, math.ceil(zoom / SAMPLE_GAP))), zoom
        zoom *= PYRAMID_STEP


def clashes(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → whether each pair shows one head (N, M)."""
    return intersections(a, b) > NESTED * np.minimum.outer(areas(a), areas(b))


def distinct(boxes: np.ndarray, scores: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each head, largest first, that of its `boxes` (N, 4) with the most merit, and its score."""
    if len(boxes) < 2:
        return boxes, scores
    best = np.argsort(-merits, kind="stable")
    best = best[_apart(boxes[best])]
    order = best[np.argsort(-sides(boxes[best]), kind="stable")]
    return boxes[order], scores[order]


def _apart(boxes: np.ndarray) -> np.ndarray:
    """Which of `boxes` (N, 4), best first, clash with no better one that is kept."""
    keep = np.ones(len(boxes), bool)
    for index, clash in enumerate(clashes(boxes, boxes) if len(boxes) > 1 else ()):
        keep[index] = not (clash & keep)[:index].any()
    return keep
