"""From what a caller gives to decoded photos with checked boxes."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from os import PathLike, fspath

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from zoo.errors import InputError
from zoo.faces import as_boxes
from zoo.geometry.boxes import intersections, squares
from zoo.geometry.crops import crop
from zoo.media.images import ImageInput, describe, load_image

GROUP_PHOTOS, GROUP_PIXELS = 32, 40_000_000  # a group ends at either

Given = tuple[ImageInput | InputError, ArrayLike | None]  # an image and its boxes


@dataclass
class Photo:
    image: Image.Image  # upright, in RGB
    boxes: np.ndarray | None = None  # (N, 4)
    box_scores: np.ndarray | None = None  # (N,)
    file: str | None = None
    _crops: dict[int, list[np.ndarray]] = field(default_factory=dict, repr=False)

    def crops(self, size: int) -> list[np.ndarray]:
        """The square around each box, as uint8 (size, size, 3). They are kept, for a pose model to use too."""
        assert self.boxes is not None
        if size not in self._crops:
            self._crops[size] = [crop(self.image, box, size) for box in squares(self.boxes)]
        return self._crops[size]


def open_photo(image: ImageInput, boxes: ArrayLike | None) -> Photo:
    photo, file = load_image(image), fspath(image) if isinstance(image, str | PathLike) else None
    if boxes is None:
        return Photo(photo, file=file)
    try:
        checked = as_boxes(boxes)
    except InputError as error:
        raise InputError(f"{describe(image)}: {error}") from None
    outside = checked[intersections(checked, np.array([[0, 0, *photo.size]]) - 0.5)[:, 0] == 0]
    if len(outside):
        size = f"{photo.width}×{photo.height}"
        raise InputError(f"{describe(image)}: the box {outside[0].tolist()} lies outside the {size} image")
    return Photo(photo, checked, np.ones(len(checked)), file)


def decode(given: Given) -> Photo | InputError:
    image, boxes = given
    try:
        return image if isinstance(image, InputError) else open_photo(image, boxes)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the photo


def paired(images: Iterable[ImageInput], boxes: Iterable[ArrayLike | None] | None) -> Iterable[Given]:
    """Each image with its boxes. The images stay lazy: they may be the decoded frames of a long video."""
    pairs: Iterable[tuple[ImageInput, ArrayLike | None]] = ((image, None) for image in images)
    if boxes is not None:
        boxes = list(boxes)
        if isinstance(images, Sized) and len(images) != len(boxes):
            raise InputError(
                f"got {len(images)} images but {len(boxes)} lists of boxes; give one list, or None, for each"
            )
        pairs = zip(images, boxes, strict=True)
    lone = isinstance(images, Sized) and len(images) == 1
    return list(pairs) if lone else ((_own(image), given) for image, given in pairs)


def in_groups(photos: Iterable[Photo | InputError]) -> Iterator[list[Photo | InputError]]:
    """As many at a time as fill a batch, and fit in memory."""
    group, pixels = list[Photo | InputError](), 0
    for photo in photos:
        group.append(photo)
        pixels += photo.image.width * photo.image.height if isinstance(photo, Photo) else 0
        if len(group) == GROUP_PHOTOS or pixels >= GROUP_PIXELS:
            yield group
            group, pixels = [], 0
    if group:
        yield group


def _own(image: ImageInput) -> ImageInput | InputError:
    """A copy, since a reader may put its next frame in the same place before a thread gets to this one."""
    try:
        if isinstance(image, str | PathLike | bytes):
            return image
        return photo.copy() if (photo := load_image(image)) is image else photo
    except InputError as error:
        return error
