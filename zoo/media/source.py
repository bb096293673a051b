"""Where a result came from, so that a notebook can show it on its picture."""

import math
import os
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

from PIL import Image

from zoo.errors import InputError
from zoo.media.images import load_image
from zoo.media.video import frames_at

KEPT = 8  # pictures. A list of results must not hold every frame of a video

_recent = deque[weakref.ref["Source"]]()


class Source:
    """A file, if there is one; and its picture, for as long as that is among the last few."""

    def __init__(self, file: str | None = None, image: Image.Image | None = None) -> None:
        self.file, self.image = file, image
        self.path = file and os.path.abspath(file)  # a notebook may change its folder
        if image is not None:
            _recent.append(weakref.ref(self))
            if len(_recent) > KEPT and (oldest := _recent.popleft()()):
                oldest.image = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"image": None}

    def picture(self, frame: int | None = None, time: float | None = None) -> Image.Image | None:
        """None where it is no longer to be had."""
        if self.image is None and self.path:
            with suppress(InputError):
                if frame is None:
                    return load_image(self.path)
                for found in frames_at(self.path, {frame: math.nan if time is None else time}):
                    return found.image()
        return self.image
