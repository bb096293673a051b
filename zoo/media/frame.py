"""What every source of frames gives."""

from collections.abc import Callable
from typing import NamedTuple

from PIL import Image


class Frame:
    """A decoded frame. Turning it into an image costs more than decoding, so that waits until it is wanted."""

    def __init__(self, index: int, time: float | None, render: Callable[[], Image.Image]) -> None:
        """`time` is in seconds from the first frame, or None where the file stores no times."""
        self.index, self.time, self._render = index, time, render

    def image(self) -> Image.Image:
        """Upright, with square pixels, and in RGB."""
        return self._render()


class Length(NamedTuple):
    frames: int
    seconds: float  # 0 where the file does not say


def damage_report(first: int, count: int) -> str:
    return f"frame {first:,} is damaged" if count == 1 else f"{count:,} frames are damaged, from frame {first:,} on"
