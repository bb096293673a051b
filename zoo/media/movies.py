"""Video files, through FFmpeg: every frame that decodes, as a player shows it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from zoo.errors import InputError
from zoo.media.clock import Clock
from zoo.media.frame import Frame, Length, damage_report

# FFmpeg's demuxers with their usual suffixes. No playlists: one could make it open other files and addresses.
DEMUXERS = {
    "asf": ".asf .wmv",
    "avi": ".avi .divx",
    "dhav": ".dav",
    "dv": ".dv",
    "flv": ".flv",
    "h264": ".264 .h264",
    "hevc": ".265 .h265 .hevc",
    "ivf": ".ivf",
    "jpeg_pipe": ".mjpg",
    "m4v": ".m4v",
    "matroska": ".mkv .webm",
    "mjpeg": ".mjpeg",
    "mov": ".3g2 .3gp .f4v .mov .mp4 .qt",
    "mpeg": ".mod .mpe .mpeg .mpg .vob .vro",
    "mpegts": ".m2t .m2ts .mts .tod .ts",
    "mpegvideo": ".m1v .m2v",
    "mxf": ".mxf",
    "ogg": ".ogm .ogv",
    "rm": ".rm .rmvb",
    "yuv4mpegpipe": ".y4m",
}
SUFFIXES = frozenset(" ".join(DEMUXERS.values()).split())
GREY_FIRST = ("gray", "yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")  # need no conversion to grey
MOST_STRETCH = 4  # a pixel's shape beyond this is a writer's mistake
STAMPED = ("mov", "matroska")  # the demuxers whose stamps are each frame's time
EXACT, NEAR, LONGEST = 2e-4, 2.0, 1e7  # seconds: a table's rounding; too near to seek; longer than any video
SLACK = 0.25  # seconds by which a whole file may fall short of the length in its header


def frames(path: str | Path) -> Iterator[Frame]:
    with _opened(path) as stream:
        reader, mirrored, flawed, first_damaged = _Reader(stream), None, 0, None
        clock, expected = reader.clock, 0
        for decoded in reader.decode():
            index, time = clock.place(decoded)
            flawed += decoded.is_corrupt
            if first_damaged is None and (decoded.is_corrupt or index > expected):
                first_damaged = expected
            mirrored, expected = _is_mirrored(decoded) if mirrored is None else mirrored, index + 1
            yield _frame(stream, decoded, index, time, mirrored)
        if not expected or reader.is_cut_off():
            raise InputError(f"{path}: the video is cut off or damaged after {expected:,} frames")
        if damaged := flawed + clock.lost + len(clock.doubtful):
            raise InputError(f"{path}: {damage_report(expected if first_damaged is None else first_damaged, damaged)}")


def sought(path: str | Path, times: Mapping[int, float]) -> Iterator[Frame]:
    """By their numbers and times, those frames that seeking surely finds. It is quick in a long video."""
    with _opened(path) as stream:
        container = stream.container
        if container.format.name.partition(",")[0] not in STAMPED or not (here := next(container.decode(stream), None)):
            return
        origin, mirrored, decoder = here.time, _is_mirrored(here), container.decode(stream)
        for time, index in sorted((time, index) for index, time in times.items() if 0 <= time < LONGEST):
            if origin is None or here is None or here.time is None:
                return
            if origin + time > here.time + NEAR:
                container.seek(int((origin + time - EXACT) / stream.time_base), stream=stream)
                decoder = container.decode(stream)
            here = next((one for one in chain([here], decoder) if (one.time or 0) > origin + time - EXACT), None)
            if here is not None and here.time < origin + time + EXACT:
                yield _frame(stream, here, index, time, mirrored)


def length(path: str | Path) -> Length:
    """Where the header does not count the frames, the file is read through, without decoding."""
    with _opened(path) as stream:
        seconds = (stream.container.duration or 0) / 1e6
        if stream.frames and stream.container.format.name != "avi":  # whose header counts ticks
            return Length(stream.frames, seconds)
        return Length(sum(packet.size > 0 for packet in stream.container.demux(stream)), seconds)


class _Reader:
    """Decodes past damage, and notes how far the file reaches."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.clock, self.end, self.broken = stream, Clock(stream), 0.0, False

    def decode(self) -> Iterator[Any]:
        from av import FFmpegError

        for packet in self._packets():
            try:
                decoded, failed = self.stream.decode(packet), False
            except FFmpegError:
                decoded, failed = [], True
            self.clock.sent(packet, len(decoded), failed)
            yield from decoded
        yield from self.stream.decode(None)

    def is_cut_off(self) -> bool:
        stream, form = self.stream, self.stream.container.format.name.partition(",")[0]
        promised = 0.0
        if form == "avi":
            promised = stream.frames * stream.time_base
        elif form == "mov" and self.clock.packets < stream.frames:
            promised = (stream.duration or 0) * stream.time_base
        elif form in ("asf", "flv", "matroska", "mxf", "rm"):  # the others' headers give no length
            promised = (stream.container.duration or 0) / 1e6
        return self.broken or self.end + SLACK + self.clock.interval < promised

    def _packets(self) -> Iterator[Any]:
        from av import FFmpegError

        try:
            for packet in self.stream.container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.stream.type != "data":  # sound may outlast the picture
                    self.end = max(self.end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index == self.stream.index and packet.size:
                    yield packet
        except (FFmpegError, OSError):
            self.broken = True


def _frame(stream: Any, decoded: Any, index: int, time: float | None, mirrored: bool) -> Frame:
    stretch = float(stream.sample_aspect_ratio or 1)
    width = round(decoded.width * stretch) if 1 / MOST_STRETCH <= stretch <= MOST_STRETCH else decoded.width
    size = (decoded.height, width) if decoded.rotation % 180 == 90 else (width, decoded.height)
    return Frame(index, time, size, partial(_as_shown, decoded, width, mirrored))


def _is_mirrored(decoded: Any) -> bool:
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    return matrix is not None and float(np.linalg.det(np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2])) < 0


def _as_shown(decoded: Any, width: int, mirrored: bool, mode: str, side: int | None = None) -> Image.Image:
    shape = (side, side) if side else (width, decoded.height)
    if mode == "L" and decoded.format.name in GREY_FIRST and shape == (decoded.width, decoded.height):
        plane = decoded.planes[0]
        stride, direction = abs(plane.line_size), -1 if plane.line_size < 0 else 1
        image = Image.frombuffer("L", shape, plane, "raw", "L", stride, direction)
    else:
        scale = _scaler(side, threading.get_ident()).reformat
        pixels = scale(decoded, *shape, "rgb24", interpolation="POINT" if side else None, threads=1)
        image = Image.fromarray(pixels.to_ndarray())
        image = image if mode == "RGB" else image.convert(mode)
    if mirrored:  # FFmpeg's angle is that of the x axis, which this flip leaves alone
        image = ImageOps.flip(image)
    return image.rotate(decoded.rotation, expand=True) if decoded.rotation else image


@lru_cache(32)
def _scaler(*purpose: object) -> Any:
    """Setting one up takes longer than a sketch does. Each is for one thread."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()


@contextmanager
def _opened(path: str | Path) -> Iterator[Any]:
    import av

    options = {"format_whitelist": ",".join(DEMUXERS)}
    try:
        with open(path, "rb") as file, av.open(file, "r", container_options=options) as container:
            if not container.streams.video:
                raise InputError(f"{path}: the file holds no video")
            if container.streams.video[0].codec_context is None:
                raise InputError(f"{path}: the video's codec is not one that FFmpeg decodes")
            yield container.streams.video[0]
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a video, or a damaged one ({error.strerror})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
