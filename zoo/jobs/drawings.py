"""Copies of photos and videos with their results drawn on."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image, ImageOps

from zoo.formats.records import Record, clock, with_images
from zoo.media.video import is_video, write_video

KEPT = (".jpg", ".jpeg", ".png", ".webp")


def common_folder(files: Iterable[str]) -> str:
    return os.path.commonpath([os.path.abspath(folder) for folder in set(map(os.path.dirname, files))])


def drawing_name(file: str, root: str) -> str:
    """The subfolders below `root` and the suffix are kept, so that files of one name do not collide."""
    suffix, name = os.path.splitext(file)[1].lower(), os.path.relpath(file, root).replace(os.sep, "/")
    if is_video(file):
        return name if suffix == ".mp4" else f"{name}.drawn.mp4"
    return name if suffix in KEPT else f"{name}.drawn.jpg"


def draw(records: Iterable[Record], path: Path) -> None:
    """The records of one file."""
    drawn = ((clock(record), record.faces.draw(image, record.tracks)) for record, image in with_images(records))
    if path.suffix.lower() == ".mp4":
        write_video(path, _of_one_size(drawn))
    else:
        next(drawn)[1].save(path, quality=92)


def _of_one_size(frames: Iterable[tuple[float, Image.Image]]) -> Iterator[tuple[float, Image.Image]]:
    """The pages of a TIFF may differ."""
    size = None
    for time, picture in frames:
        size = size or picture.size
        yield time, picture if picture.size == size else ImageOps.pad(picture, size)
