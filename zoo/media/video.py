"""The one video decoder, and the encoder for drawn copies. Frames are upright, in order, with their true times."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from zoo.errors import InputError
from zoo.files import atomic

SUFFIXES = frozenset(
    (".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv")
)
# Containers only: a playlist under a video's name could make the decoder open other files and addresses.
CONTAINERS = "asf,avi,flv,matroska,mov,mpeg,mpegts"
TICK = Fraction(1, 90_000)


class Frame:
    """A decoded frame. Turning it into an image costs more than decoding, so that waits until it is wanted."""

    def __init__(self, index: int, time: float, decoded: Any) -> None:
        self.index, self.time, self._decoded = index, time, decoded

    def image(self) -> Image.Image:
        image = Image.fromarray(self._decoded.to_ndarray(format="rgb24"))
        return image.rotate(self._decoded.rotation, expand=True) if self._decoded.rotation else image


class Length(NamedTuple):
    frames: int  # 0 where the file does not say
    seconds: float


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def frames(path: str | Path) -> Iterator[Frame]:
    """Times are seconds from the first frame. A damaged or cut-off file raises after its good frames."""
    with _opened(path) as stream:
        start, time, index, interval = None, 0.0, -1, 1 / float(stream.guessed_rate or 25)
        for index, decoded in enumerate(stream.container.decode(stream)):
            start = decoded.time if start is None else start
            time = index * interval if decoded.time is None else decoded.time - start
            yield Frame(index, time, decoded)
        promised = float((stream.duration or 0) * stream.time_base)
        if index < 0 or (index + 1 < stream.frames and time + 0.5 < promised):
            raise InputError(f"{path}: the video is cut off after {index + 1:,} frames")


def length(path: str | Path) -> Length:
    with _opened(path) as stream:
        return Length(stream.frames, (stream.container.duration or 0) / 1e6)


def write_video(path: Path, pictures: Iterator[tuple[float, Image.Image]]) -> None:
    """An MP4 of (time, picture) pairs. H.264 needs even sides, so an odd one loses its last pixel."""
    import av

    with atomic(path) as draft, av.open(str(draft), "w", "mp4") as container:
        stream, last = container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"}), -1
        stream.codec_context.time_base = TICK
        for time, picture in pictures:
            if last < 0:
                stream.width, stream.height = (side // 2 * 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture.crop((0, 0, stream.width, stream.height)))
            frame.pts = last = max(last + 1, round(time / TICK))
            frame.time_base = TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@contextmanager
def _opened(path: str | Path) -> Iterator[Any]:
    import av

    try:
        with (
            open(path, "rb") as file,
            av.open(file, "r", container_options={"format_whitelist": CONTAINERS}) as container,
        ):
            if not container.streams.video:
                raise InputError(f"{path}: the file holds no video")
            yield container.streams.video[0]
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a video, or a damaged one ({error.strerror})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
