"""What every source of frames gives."""

from typing import NamedTuple, Protocol

from PIL import Image

PACE = 25  # frames a second, for following, smoothing and playing a video that stores no times
SKETCH = 192  # pixels each way


class Render(Protocol):
    def __call__(self, mode: str, side: int | None = None, /) -> Image.Image:
        """The picture in "RGB" or "L": whole, or roughly squeezed into a square of `side`."""


class Frame:
    """A decoded frame. Turning it into an image costs as much as decoding, so that waits until it is wanted."""

    def __init__(self, index: int, time: float | None, size: tuple[int, int], render: Render) -> None:
        """`time` is in seconds from the first frame, or None where the file stores no times. `size` is as shown."""
        self.index, self.time, self.size, self._render = index, time, size, render

    def image(self) -> Image.Image:
        """Upright, with square pixels, and in RGB."""
        return self._render("RGB")

    def grey(self) -> Image.Image:
        return self._render("L")

    def sketch(self) -> Image.Image:
        """All of it in a small RGB square."""
        return self._render("RGB", SKETCH)


class Length(NamedTuple):
    frames: int
    seconds: float  # 0 where the file does not say


def moment(index: int, time: float | None) -> float:
    """A frame's time, or a stand-in that is never written down."""
    return index / PACE if time is None else time


def damage_report(first: int, count: int) -> str:
    return f"frame {first:,} is damaged" if count == 1 else f"{count:,} frames are damaged, from frame {first:,} on"
