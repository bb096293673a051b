"""What every model shares: image → boxes → crops → network → `Faces`."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from os import PathLike
from typing import Literal, NamedTuple, overload

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor

from zoo.errors import InputError
from zoo.faces import Faces, as_boxes
from zoo.geometry import crop, intersections, squares, to_photo
from zoo.images import ImageInput, describe, load_image
from zoo.models.stored import StoredModel

Labelled = str | PathLike[str] | Iterable[tuple[ImageInput, Faces]]

BATCH = 32  # crops in one pass through a network


class Heads(NamedTuple):
    """All that is kept of a photo once its heads are cut out."""

    boxes: np.ndarray  # (N, 4)
    box_scores: np.ndarray  # (N,)
    crops: list[np.ndarray]  # N × uint8 (S, S, 3)
    pose_crops: list[np.ndarray]  # the same, at the size that a second model for the angles takes


class Model(StoredModel):
    gives_angles = False

    @property
    def names(self) -> list[str]:
        """The names of the points that `annotate` gives."""
        return []

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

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
        for batch in self._batches(images, boxes, pose):
            results = iter(self._landmarks([item for item in batch if isinstance(item, Heads)], pose))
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
        from zoo.search import find_heads  # which imports the models

        return find_heads(image, self.device)

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """`crops` (N, S, S, 3) → points (N, K, 2) in crop coordinates, and scores (N, K)."""
        return torch.zeros(len(crops), 0, 2), torch.zeros(len(crops), 0)

    def orient(self, crops: Tensor) -> np.ndarray:
        """`crops` (N, S, S, 3) → yaw, pitch and roll (N, 3)."""
        raise self._cannot("give head angles", "headpose-human")

    def require_angles(self) -> None:
        if not self.gives_angles:
            raise self._cannot("give head angles", "headpose-human")

    def heads(self, image: ImageInput, boxes: ArrayLike | None = None, pose: "Model | None" = None) -> Heads:
        """Load `image` and cut out the given `boxes`, or the heads found in it."""
        photo = load_image(image)
        found, scores = self._boxes(photo, boxes, describe(image))
        sizes = self.config.crop_size, (pose or self).config.crop_size
        crops = {size: [crop(photo, box, size) for box in squares(found)] for size in set(sizes)}
        return Heads(found, scores, crops[sizes[0]], crops[sizes[1]])

    def _boxes(self, photo: Image.Image, given: ArrayLike | None, name: str) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self.find(photo) if given is None else _given(given, photo)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def _cannot(self, task: str, other: str = "dife-all") -> InputError:
        return InputError(f'a {self.config.method} model cannot {task}; zoo.from_pretrained("{other}") can')

    def _stacks(self, crops: Sequence[np.ndarray]) -> Iterator[Tensor]:
        for start in range(0, len(crops), BATCH):
            yield torch.from_numpy(np.stack(crops[start : start + BATCH])).to(self.device)

    def _batches(
        self, images: Iterable[ImageInput], boxes: Iterable[ArrayLike | None] | None, pose: "Model | None"
    ) -> Iterator[list[Heads | InputError]]:
        batch: list[Heads | InputError] = []
        for image, given in _paired(images, boxes):
            try:
                batch.append(self.heads(image, given, pose))
            except InputError as error:
                batch.append(InputError(str(error)))  # without the traceback, which holds the photo
            if len(batch) == BATCH:
                yield batch
                batch = []
        yield batch

    @torch.inference_mode()
    def _landmarks(self, photos: list[Heads], pose: "Model | None") -> list[Faces]:
        crops = [pixels for photo in photos for pixels in photo.crops]
        points, scores = np.empty((len(crops), len(self.names), 2)), np.empty((len(crops), len(self.names)))
        angles = np.empty((len(crops), 3))
        for index, stack in enumerate(self._stacks(crops)):
            rows = slice(index * BATCH, (index + 1) * BATCH)
            points[rows], scores[rows] = (values.cpu().numpy() for values in self.locate(stack))
        if pose is not None and crops:
            stacks = pose._stacks([pixels for photo in photos for pixels in photo.pose_crops])
            angles = np.concatenate([pose.orient(stack) for stack in stacks])
        results, rows = [], slice(0)
        for boxes, box_scores, *_ in photos:
            rows = slice(rows.stop, rows.stop + len(boxes))
            turned = angles[rows] if pose is not None else None
            results.append(Faces(boxes, to_photo(points[rows], boxes), self.names, scores[rows], turned, box_scores))
        return results


def _given(values: ArrayLike, photo: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    boxes = as_boxes(values)
    outside = intersections(boxes, np.array([[0, 0, *photo.size]]) - 0.5)[:, 0] == 0
    if outside.any():
        raise InputError(f"the box {boxes[outside][0].tolist()} lies outside the {photo.width}×{photo.height} image")
    return boxes, np.ones(len(boxes))


def _paired(
    images: Iterable[ImageInput], boxes: Iterable[ArrayLike | None] | None
) -> Iterable[tuple[ImageInput, ArrayLike | None]]:
    if boxes is None:
        return ((image, None) for image in images)
    boxes = list(boxes)  # the images stay lazy: they may be the decoded frames of a long video
    if isinstance(images, Sized) and len(images) != len(boxes):
        raise InputError(f"got {len(images)} images but {len(boxes)} lists of boxes; give one list, or None, for each")
    return zip(images, boxes, strict=True)
