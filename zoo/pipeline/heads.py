"""From inputs to the crops of their heads: all that is kept of a photo."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from zoo.errors import InputError
from zoo.faces import as_boxes
from zoo.geometry.boxes import intersections, squares
from zoo.geometry.crops import crop
from zoo.media.images import ImageInput, describe, load_image
from zoo.runtime.workers import in_parallel

Find = Callable[[Image.Image], tuple[np.ndarray, np.ndarray]]


class Heads(NamedTuple):
    boxes: np.ndarray  # (N, 4)
    box_scores: np.ndarray  # (N,)
    crops: dict[int, list[np.ndarray]]  # for each size S, N × uint8 (S, S, 3)


def head_boxes(photo: Image.Image, given: ArrayLike | None, find: Find, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The `given` boxes, checked, or those found; and their scores."""
    if given is None:
        return find(photo)
    try:
        boxes = as_boxes(given)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    outside = intersections(boxes, np.array([[0, 0, *photo.size]]) - 0.5)[:, 0] == 0
    if outside.any():
        raise InputError(
            f"{name}: the box {boxes[outside][0].tolist()} lies outside the {photo.width}×{photo.height} image"
        )
    return boxes, np.ones(len(boxes))


def cut_heads(image: ImageInput, given: ArrayLike | None, find: Find, sizes: Collection[int]) -> Heads:
    photo = load_image(image)
    boxes, scores = head_boxes(photo, given, find, describe(image))
    return Heads(boxes, scores, {size: [crop(photo, box, size) for box in squares(boxes)] for size in sizes})


def cut_many(
    images: Iterable[ImageInput], boxes: Iterable[ArrayLike | None] | None, find: Find, sizes: Collection[int]
) -> Iterator[Heads | InputError]:
    """In order, several photos at a time."""

    def cut(item: tuple[ImageInput | InputError, ArrayLike | None]) -> Heads | InputError:
        try:
            return item[0] if isinstance(item[0], InputError) else cut_heads(item[0], item[1], find, sizes)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the photo

    pairs = _paired(images, boxes)
    lone = isinstance(images, Sized) and len(images) == 1
    return in_parallel(cut, list(pairs) if lone else ((_own(image), given) for image, given in pairs))


def _own(image: ImageInput) -> ImageInput | InputError:
    """A copy, since a reader may put its next frame in the same place before a thread gets to this one."""
    try:
        if isinstance(image, str | PathLike):
            return image
        return photo.copy() if (photo := load_image(image)) is image else photo
    except InputError as error:
        return error


def _paired(
    images: Iterable[ImageInput], boxes: Iterable[ArrayLike | None] | None
) -> Iterable[tuple[ImageInput, ArrayLike | None]]:
    if boxes is None:
        return ((image, None) for image in images)
    boxes = list(boxes)  # the images stay lazy: they may be the decoded frames of a long video
    if isinstance(images, Sized) and len(images) != len(boxes):
        raise InputError(f"got {len(images)} images but {len(boxes)} lists of boxes; give one list, or None, for each")
    return zip(images, boxes, strict=True)
