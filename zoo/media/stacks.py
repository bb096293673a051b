"""Image files with several frames: animations, TIFF stacks and HEIF bursts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from PIL import Image, ImageSequence

from zoo.errors import InputError
from zoo.media import images
from zoo.media.frame import Frame, Length, damage_report
from zoo.media.tiff import Tiff, is_tiff

FORMATS = ("GIF", "PNG", "WEBP", "TIFF", "AVIF", "HEIF")  # a JPEG's further pictures are previews and gain maps
SUFFIXES = frozenset(suffix for kind in FORMATS for suffix in images.KNOWN[kind].split())


def is_stack(path: str | Path) -> bool:
    """From the file's header. A file that cannot be opened is none, and fails as a photo."""
    if Path(path).suffix.lower() not in SUFFIXES:
        return False
    with suppress(InputError), images.explained(path), open(path, "rb") as file:
        if not is_tiff(file):
            return getattr(Image.open(file, formats=FORMATS), "is_animated", False)
        next(pages := Tiff(file).pages())
        with suppress(EOFError):
            return next(pages, None) is not None
        return True  # cut off after its first page
    return False


def frames(path: str | Path) -> Iterator[Frame]:
    with images.explained(path), open(path, "rb") as file:
        yield from _pages(Tiff(file)) if is_tiff(file) else _animation(file)


def length(path: str | Path) -> Length:
    """An animation's time is known only once it is decoded."""
    with images.explained(path), open(path, "rb") as file:
        if is_tiff(file):
            return Length(sum(1 for _ in Tiff(file).pages()), 0.0)
        image = Image.open(file, formats=FORMATS)
        return Length(getattr(image, "n_frames", 1) - _covers(image), 0.0)


def _pages(tiff: Tiff) -> Iterator[Frame]:
    damaged = []
    for index, page in enumerate(tiff.pages()):
        try:
            picture = tiff.picture(page)
        except InputError:
            raise
        except images.FAILURES:
            damaged.append(index)
        else:
            yield Frame(index, None, picture.size, partial(_rendered, picture))
    if damaged:
        raise InputError(damage_report(damaged[0], len(damaged)))


def _animation(file: IO[bytes]) -> Iterator[Frame]:
    """Each frame is painted over the one before, so none can be read past a damaged one."""
    image, elapsed, timed = Image.open(file, formats=FORMATS), 0.0, False
    for index, current in enumerate(islice(ImageSequence.Iterator(image), _covers(image), None)):
        picture, duration = images.decode(current).copy(), current.info.get("duration") or 0  # in milliseconds
        timed = timed if index else duration > 0
        yield Frame(index, elapsed / 1000 if timed else None, picture.size, partial(_rendered, picture))
        elapsed += duration


def _rendered(picture: Image.Image, mode: str, side: int | None = None) -> Image.Image:
    image = images.to_rgb(picture)
    image = image.resize((side, side), Image.Resampling.NEAREST) if side else image
    return image if mode == "RGB" else image.convert(mode)


def _covers(image: Image.Image) -> int:
    """A PNG may start with a picture for viewers that do not animate."""
    return int(image.info.get("default_image", False))
