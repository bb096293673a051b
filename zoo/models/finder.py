"""Head boxes for any species: a tiny network scouts an image pyramid, and a larger one judges each candidate."""

from functools import partial
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from zoo.detection.candidates import Examined, distinct
from zoo.detection.pyramid import from_level, level, smallest_head, zooms
from zoo.geometry.boxes import boxes_at, sides, squares, to_photo
from zoo.geometry.crops import crop
from zoo.models.base import Model
from zoo.models.stored import ModelConfig
from zoo.nn.encoder import Encoder, EncoderConfig
from zoo.runtime.workers import together

SMALLEST, TYPICAL, LARGEST = 20, 48, 104  # head sizes that the network knows, in its input's pixels
FAINT, LIKELY = 0.12, 0.3  # first-pass scores
CLOSE_UP = 1.7  # the closer look's field, in head widths
MAX_CANDIDATES, MAX_FAINT = 1000, 3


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
        _, boxes, scores = self._examine(image)
        inside = (boxes[:, 2:] > 0).all(1) & (boxes[:, :2] < image.size).all(1)
        # A box that shrank far below the sizes searched has slid onto a detail of something else.
        keep = (scores >= threshold) & inside & (sides(boxes) > smallest_head(*image.size) / 2)
        return squares(boxes[keep], self.config.box_scale), scores[keep]

    def candidates(self, image: Image.Image, levels: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """The first pass, at the zooms in `levels`: the likely boxes (N, 4), best first, and a few faint ones."""
        rows = np.concatenate([np.empty((0, 4)), *((self.scout or self)._peaks(image, zoom) for zoom in levels)])
        rows = rows[np.argsort(-rows[:, 3], kind="stable")[:MAX_CANDIDATES]]
        boxes, likely = boxes_at(rows[:, :2], rows[:, 2]), np.count_nonzero(rows[:, 3] > LIKELY)
        return boxes[:likely], boxes[likely : likely + MAX_FAINT]

    def _examine(self, image: Image.Image) -> Examined:
        (finest, *coarser), look = zooms(image.size, SMALLEST, LARGEST), partial(self._look_closer, image)

        def large_heads() -> tuple[Examined, np.ndarray]:
            likely, faint = self.candidates(image, coarser)
            return Examined().and_then(likely, look), faint

        # The finest level takes about as long as the others and their candidates together.
        (done, faint_large), (small, faint_small) = together(large_heads, lambda: self.candidates(image, [finest]))
        done = done.and_then(small, look)
        if (done.scores >= self.config.threshold).any():
            return done
        return done.and_then(np.concatenate([faint_large, faint_small]), look)  # perhaps a species new to it

    def _peaks(self, image: Image.Image, zoom: float) -> np.ndarray:
        """The candidates on one level, (N, 4): the centre and side in `image`, and the score."""
        stride, pixels = self.config.encoder.stride, level(image, zoom, self.config.encoder.deepest_stride)
        (score,), (offset,), (side,) = self.run("maps", [pixels])
        y, x = np.nonzero(score > FAINT)
        if len(y) == 0:
            return np.empty((0, 4))
        centre = from_level(np.array([x, y]) * stride + (stride - 1) / 2 + offset[:, y, x], zoom)
        return np.array([*centre, side[y, x] * zoom, score[y, x]]).T

    def _look_closer(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate judged again, centred and at the size that the network sees best."""
        fields, size = squares(boxes, CLOSE_UP), self.config.crop_size
        # Reading every pixel gives steadier boxes, but for a large head it takes longer than the network.
        crops = [crop(image, field, size, samples=4 if sides(field) > 6 * size else 0) for field in fields]
        centres, shares, scores = self.run("judge", crops)
        return boxes_at(to_photo(centres[:, None], fields)[:, 0], shares * sides(fields)), scores
