"""Copies of photos and videos with their results drawn on."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from zoo.files import atomic
from zoo.formats.records import Record, with_images
from zoo.media.video import is_video, write_video

KEPT = (".jpg", ".jpeg", ".png", ".webp", ".mp4")


def drawing_paths(files: Sequence[str], folder: Path) -> dict[str, Path]:
    """Subfolders and suffixes are kept, so that files of one name do not collide."""
    root = os.path.commonpath([os.path.dirname(os.path.abspath(file)) for file in files])
    return {file: folder / (os.path.relpath(file, root) + _added_suffix(file)) for file in files}


def draw_records(records: Iterable[Record], paths: dict[str, Path]) -> None:
    for file, group in groupby((record for record in records if not record.error), key=lambda record: record.file):
        drawn = ((record.time or 0.0, record.faces.draw(image, record.tracks)) for record, image in with_images(group))
        if is_video(file):
            write_video(paths[file], drawn)
        else:
            with atomic(paths[file]) as draft:
                next(drawn)[1].save(draft, quality=92)


def _added_suffix(file: str) -> str:
    return "" if Path(file).suffix.lower() in KEPT else ".drawn.mp4" if is_video(file) else ".drawn.jpg"
