"""The search for heads: a tiny network scouts an image pyramid, and a larger one judges each candidate."""

from functools import partial
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from PIL import Image

from zoo.detection.candidates import Examined, distinct
from zoo.detection.pyramid import from_level, level, smallest_head, zooms
from zoo.geometry.boxes import boxes_at, sides, squares, to_photo
from zoo.geometry.crops import crop
from zoo.runtime.engines import Engine
from zoo.runtime.workers import together
from zoo.store.configs import FinderConfig

FAINT, LIKELY = 0.12, 0.3  # first-pass scores
CLOSE_UP = 1.7  # the closer look's field, in head widths
MAX_CANDIDATES, MAX_FAINT = 1000, 3


@runtime_checkable
class HeadFinder(Protocol):
    def find(self, image: Image.Image, /) -> tuple[np.ndarray, np.ndarray]:
        """The head boxes (N, 4) in an upright RGB image, largest first, and their scores (N,)."""


class Search(NamedTuple):
    config: FinderConfig
    engine: Engine

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self.above(image, self.config.threshold)
        return distinct(boxes, scores, scores)

    def above(self, image: Image.Image, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (N, 4) that score at least `threshold`, perhaps several of one head, and their scores (N,)."""
        _, boxes, scores = self._examine(image)
        inside = (boxes[:, 2:] > 0).all(1) & (boxes[:, :2] < image.size).all(1)
        # A box that shrank far below the sizes searched has slid onto a detail of something else.
        keep = (scores >= threshold) & inside & (sides(boxes) > smallest_head(*image.size) / 2)
        return squares(boxes[keep], self.config.box_scale), scores[keep]

    def candidates(self, image: Image.Image, levels: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """The first pass, at the zooms in `levels`: the likely boxes (N, 4), best first, and a few faint ones."""
        rows = np.concatenate([np.empty((0, 4)), *(self._peaks(image, zoom) for zoom in levels)])
        rows = rows[np.argsort(-rows[:, 3], kind="stable")[:MAX_CANDIDATES]]
        boxes, likely = boxes_at(rows[:, :2], rows[:, 2]), np.count_nonzero(rows[:, 3] > LIKELY)
        return boxes[:likely], boxes[likely : likely + MAX_FAINT]

    def _examine(self, image: Image.Image) -> Examined:
        finest, *coarser = zooms(image.size, self.config.SMALLEST, self.config.LARGEST)
        look = partial(self._look_closer, image)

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
        encoder = self.config.scout or self.config.encoder
        stride, pixels = encoder.stride, level(image, zoom, encoder.deepest_stride)
        (score,), (offset,), (side,) = self.engine.run("scout.maps" if self.config.scout else "maps", [pixels])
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
        centres, shares, scores = self.engine.run("judge", crops)
        return boxes_at(to_photo(centres[:, None], fields)[:, 0], shares * sides(fields)), scores
