"""What every model shares: image → boxes → crops → network → `Faces`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.geometry.boxes import to_photo
from zoo.geometry.rotations import to_angles
from zoo.media.images import ImageInput, describe
from zoo.models.stored import StoredModel
from zoo.pipeline.heads import Heads, cut_many
from zoo.runtime.compiled import BATCH

Labelled = str | PathLike[str] | Iterable[tuple[ImageInput, Faces]]


class Model(StoredModel):
    gives_angles = False
    exported: tuple[str, ...] = ("locate", "points", "scores")  # the method that `zoo export` writes, and its results

    @property
    def names(self) -> list[str]:
        """The names of the points that `annotate` gives."""
        return []

    def annotate(self, image: ImageInput, boxes: ArrayLike | None = None, *, pose: "Model | None" = None) -> Faces:
        """Landmarks on every head in `image`, largest first, or in `boxes` (N, 4), in their order.

        With a `pose` model, the result also has that model's angles.
        """
        return next(self.annotate_many([image], [boxes], pose=pose))

    @overload
    def annotate_many(
        self,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike | None] | None = None,
        *,
        pose: "Model | None" = None,
    ) -> Iterator[Faces]: ...
    @overload
    def annotate_many(
        self,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike | None] | None = None,
        errors: Literal["raise", "yield"] = "raise",
        *,
        pose: "Model | None" = None,
    ) -> Iterator[Faces | InputError]: ...
    def annotate_many(
        self,
        images: Iterable[ImageInput],
        boxes: Iterable[ArrayLike | None] | None = None,
        errors: Literal["raise", "yield"] = "raise",
        *,
        pose: "Model | None" = None,
    ) -> Iterator[Faces | InputError]:
        """One `Faces` per image, in order, computed in batches. `boxes` holds each image's boxes, or None.

        A bad input raises when its turn comes; with `errors="yield"` its `InputError` takes its place.
        """
        if errors not in ("raise", "yield"):
            raise InputError(f'errors must be "raise" or "yield", got {errors!r}')
        if isinstance(images, str | PathLike | Image.Image) or getattr(images, "ndim", 4) < 4:
            raise InputError(f"{describe(images)}: annotate_many takes a list of images; for one, use annotate")
        if pose is not None:
            pose.require_angles()
        pose = self if pose is None and self.gives_angles else pose
        photos = cut_many(images, boxes, self.find, {self.config.crop_size, (pose or self).config.crop_size})
        while batch := list(islice(photos, BATCH)):
            results = self._results([item for item in batch if isinstance(item, Heads)], pose)
            for item in batch:
                if isinstance(item, InputError) and errors == "raise":
                    raise item
                yield item if isinstance(item, InputError) else next(results)

    def embed(self, image: ImageInput, boxes: ArrayLike | None = None) -> np.ndarray:
        raise self._cannot("embed")

    def transfer(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None = None,
        target_box: ArrayLike | None = None,
    ) -> Faces:
        raise self._cannot("transfer points")

    def fit(self, labelled: Labelled, mirror_pairs: Iterable[Sequence[str]] | None = None) -> "Model":
        raise self._cannot("be fitted to your points")

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """Head boxes (N, 4), largest first, and their scores (N,)."""
        from zoo.detection.search import find_heads  # which imports the models

        return find_heads(image, self.device)

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """`crops` (N, S, S, 3) → points (N, K, 2) in crop coordinates, and scores (N, K)."""
        raise self._cannot("give landmarks")

    def orient(self, crops: Tensor) -> tuple[Tensor]:
        """`crops` (N, S, S, 3) → rotations (N, 3, 3)."""
        raise self._cannot("give head angles", "headpose-human")

    def require_angles(self) -> None:
        if not self.gives_angles:
            raise self._cannot("give head angles", "headpose-human")

    def _cannot(self, task: str, other: str = "dife-all") -> InputError:
        return InputError(f'a {self.config.method} model cannot {task}; zoo.from_pretrained("{other}") can')

    def _results(self, photos: list[Heads], pose: "Model | None") -> Iterator[Faces]:
        def crops(model: Model) -> list[np.ndarray]:
            return [pixels for photo in photos for pixels in photo.crops[model.config.crop_size]]

        count, names, rows = len(crops(self)), self.names, slice(0)
        points, scores = (
            self.run("locate", crops(self))
            if count and names
            else (np.empty((count, len(names), 2)), np.empty((count, len(names))))
        )
        angles = to_angles(pose.run("orient", crops(pose))[0].astype(float)) if count and pose else np.empty((0, 3))
        for boxes, box_scores, _ in photos:
            rows = slice(rows.stop, rows.stop + len(boxes))
            yield Faces(
                boxes, to_photo(points[rows], boxes), names, scores[rows], angles[rows] if pose else None, box_scores
            )
