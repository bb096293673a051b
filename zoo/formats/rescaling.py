"""Labels that state their picture's size, on a picture that has since been resized."""

from functools import cache

import numpy as np

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.records import Record
from zoo.media.images import image_size
from zoo.media.video import frames


class Rescaler:
    """Measures each file once, so keep one for a whole file of labels."""

    def __init__(self) -> None:
        self.size = cache(_size)

    def __call__(self, record: Record, width: float | None, height: float | None) -> Record:
        """`record` in the pixels of its picture, from those of one of `width` by `height`."""
        is_frame, faces = record.frame is not None, record.faces
        size = self.size(record.file, is_frame) if faces and width and height else None
        if size is None or size == (width, height):
            return record
        stated = np.array([width, height], float)
        scale = size / stated
        # Rounding may cost each side a pixel. A video's pixels need not be square, so its width is free.
        same_shape = abs(scale[0] - scale[1]) <= (np.maximum(1, scale) / stated).sum()
        if not (same_shape or (is_frame and scale[1] == 1)):
            cause = "turned, perhaps only by its EXIF tag" if size == (height, width) else "cropped or stretched"
            raise InputError(
                f"{record.file} is {size[0]}×{size[1]}, but its labels are for {width:g}×{height:g}: it was {cause}. "
                "Use the picture that was labelled, or correct the labels' width and height"
            )
        boxes = (faces.boxes + 0.5) * np.tile(scale, 2) - 0.5
        return record._replace(faces=Faces(boxes, (faces.points + 0.5) * scale - 0.5, faces.names, faces.scores))


def _size(file: str, is_video: bool) -> tuple[int, int] | None:
    try:
        return next(frames(file)).image().size if is_video else image_size(file)
    except InputError:  # whoever needs the picture will say so
        return None
