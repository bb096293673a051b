"""iBUG's .pts: one face per file beside its picture, with the top-left pixel at (1, 1)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.faces import numbered
from zoo.formats.bundle import Picture
from zoo.formats.locating import Locator, Namesakes, label_files
from zoo.formats.records import Record, labelled_faces
from zoo.formats.text import read_lines
from zoo.media.listing import find_images

LABELS, IMAGES = "names.txt", "."  # the format itself has no names


def write(pictures: list[Picture], names: Sequence[str], path: Path) -> None:
    """A picture's further faces are NAME.2.pts, NAME.3.pts and so on."""
    path.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    owners = {Path(picture.name).stem.casefold(): picture.name for picture in pictures}
    for picture in pictures:
        for number, points in enumerate(picture.faces.points + 1, 1):
            lines = ["version: 1", f"n_points: {len(names)}", "{", *(f"{x:.2f} {y:.2f}" for x, y in points), "}\n"]
            file = (path.parent / picture.name).with_suffix(f".{number}.pts" if number > 1 else ".pts")
            if number > 1 and (owner := owners.get(file.stem.casefold())):
                raise InputError(f"face {number} of {picture.name} would pass for the face of {owner}; rename one")
            file.write_text("\n".join(lines), encoding="utf-8")


def read(path: Path) -> Iterator[Record]:
    """One .pts file, or all that are below a folder."""
    folder = path if path.is_dir() else path.parent
    pictures, faces = Namesakes((image.with_suffix(""), image) for image in find_images(folder)), defaultdict(list)
    for file in sorted(label_files(folder, ".pts"), key=lambda file: file.with_suffix("")) if path.is_dir() else [path]:
        first_face = file.with_name(re.sub(r"[._]\d+$", "", file.stem) or "_")
        image = pictures.picture(file.with_suffix("")) or pictures.picture(first_face)
        if image is None:
            raise InputError(f"{file}: no picture of that name is beside it")
        faces[image].append(_points(file))
    counts = {len(points) for group in faces.values() for points in group}
    names = [line for file in Locator().find(LABELS, folder) for line in read_lines(file) if line]
    if len(counts | {len(names)} - {0}) > 1:
        raise InputError(
            f"{folder}: the .pts files and any {LABELS} must agree on the number of points, got {sorted(counts)}"
        )
    for image, group in faces.items():
        yield Record(str(image), labelled_faces(group, names or numbered(len(group[0]))))


def _points(file: Path) -> np.ndarray:
    text = " ".join(read_lines(file))
    try:
        ((count, body),) = re.findall(r"n_points\s*:\s*(\d+)\s*\{(.*)\}", text, re.IGNORECASE)
        return np.array(body.split(), float).reshape(int(count), 2) - 1
    except ValueError:
        raise InputError(f"{file}: a .pts file has n_points, then that many pairs of numbers in braces") from None
