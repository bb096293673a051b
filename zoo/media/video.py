"""The frames of a video or of an image that has several, and the encoder for drawn copies."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from types import ModuleType

from PIL import Image

from zoo.errors import InputError
from zoo.files import atomic
from zoo.media import movies, stacks
from zoo.media.frame import Frame, Length

SUFFIXES = movies.SUFFIXES
TICK = Fraction(1, 90_000)


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in SUFFIXES or stacks.is_stack(path)


def frames(path: str | Path) -> Iterator[Frame]:
    """In order. Frames that are lost keep their numbers, and damage raises `InputError` after the last good one."""
    return _reader(path).frames(path)


def frames_at(path: str | Path, times: Mapping[int, float]) -> Iterator[Frame]:
    """Some frames, by their numbers and their times, which may be NaN. Those that the file lacks are passed over."""
    wanted = set(times)
    with suppress(InputError):  # as when there is damage on the way, which reading in order gets past
        for frame in movies.sought(path, times) if Path(path).suffix.lower() in SUFFIXES else ():
            wanted.remove(frame.index)
            yield frame
    last = max(wanted, default=-1)
    for frame in frames(path) if wanted else ():
        if frame.index in wanted:
            yield frame
        if frame.index >= last:
            return


def length(path: str | Path) -> Length:
    return _reader(path).length(path)


def write_video(path: Path, pictures: Iterator[tuple[float, Image.Image]]) -> None:
    """An MP4 of (time, picture) pairs. H.264 needs even sides, so an odd one loses its last pixel."""
    import av

    with atomic(path) as draft, av.open(str(draft), "w", "mp4") as container:
        stream, last = container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"}), -1
        codec = stream.codec_context
        codec.time_base = TICK
        for time, picture in pictures:
            if last < 0:
                codec.width, codec.height = (side // 2 * 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture.crop((0, 0, codec.width, codec.height)))
            frame.pts = last = max(last + 1, round(time / TICK))
            frame.time_base = TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _reader(path: str | Path) -> ModuleType:
    return stacks if Path(path).suffix.lower() in stacks.SUFFIXES else movies
