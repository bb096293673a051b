"""How well a finished model does on the pictures that were held back."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from trainers.faces.labels import Photo
from zoo.evaluation.photos import MIN_OVERLAP
from zoo.geometry.boxes import iou, sides
from zoo.pipeline.spotting import SpottingPipeline
from zoo.runtime.workers import in_parallel


class Agreement(NamedTuple):
    pictures: int
    heads: int
    found: int
    others: int  # heads that it finds where there are surely none
    gap: float  # the median distance of a point from its label, in box widths

    @classmethod
    def of(cls, model: SpottingPipeline, held_back: Sequence[Photo]) -> Self:
        gaps, others = list[np.ndarray](), 0
        for photo, seen in zip(held_back, in_parallel(lambda one: model.sight(one.image()), held_back), strict=True):
            fits = iou(*(np.reshape([one.box for one in heads], (-1, 4)) for heads in (photo.heads, seen)))
            others += photo.complete * int((fits.max(0, initial=0) < MIN_OVERLAP).sum())
            for head, row in zip(photo.heads, fits, strict=True):
                if row.max(initial=0) >= MIN_OVERLAP:
                    gaps.append(np.linalg.norm(seen[row.argmax()].points - head.points, axis=1) / sides(head.box))
        gap = float(np.nanmedian(gaps)) if np.isfinite(np.array(gaps)).any() else np.nan
        return cls(len(held_back), sum(len(photo.heads) for photo in held_back), len(gaps), others, gap)

    def __str__(self) -> str:
        near = f" Half of its points lie within {self.gap:.1%} of a box's width of theirs." * bool(
            np.isfinite(self.gap)
        )
        return (
            f"On {self.pictures:,} pictures that were held back, it finds {self.found:,} of the {self.heads:,} heads "
            f"that its teacher or the labels give, and {self.others:,} others.{near}"
        )
