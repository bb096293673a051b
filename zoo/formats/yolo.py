"""YOLO pose, as Ultralytics reads it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from zoo.errors import InputError
from zoo.faces import Faces, numbered, side_partners
from zoo.formats.bundle import HIDDEN, Picture
from zoo.formats.locating import Namesakes, label_files
from zoo.formats.records import Record, labelled_faces
from zoo.formats.text import read_lines
from zoo.media.images import image_size
from zoo.media.listing import find_images

LABELS, IMAGES = "data.yaml", "train/images"
LABEL_START = re.compile(rb"\W*\d[\d.]*([ \t]+-?[\d.][\d.e-]*){6}")


def write(pictures: list[Picture], names: Sequence[str], path: Path) -> None:
    settings = {
        "train": IMAGES,
        "val": IMAGES,
        "names": {0: "face"},
        "kpt_shape": [len(names), 3],
        "kpt_names": {0: list(names)},
    }
    if partners := side_partners(names):  # without them, Ultralytics does not mirror
        settings["flip_idx"] = [partners.get(index, index) for index in range(len(names))]
    path.write_text(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None), encoding="utf-8")
    (folder := path.parent / "train" / "labels").mkdir(parents=True)
    for picture in pictures:
        lines = []
        for box, points, flags in zip(
            picture.clipped_boxes().reshape(-1, 2, 2) / picture.size,
            picture.faces.points / picture.size,
            picture.visibility(),
            strict=True,
        ):
            marks = [f"{x:.6f} {y:.6f} {flag}" if flag else "0 0 0" for (x, y), flag in zip(points, flags, strict=True)]
            lines.append(
                " ".join(["0", *(f"{value:.6f}" for value in (*box.mean(0), *box[1] - box[0])), *marks]) + "\n"
            )
        (folder / picture.name).with_suffix(".txt").write_text("".join(lines), encoding="utf-8")


def read(path: Path) -> Iterator[Record]:
    """Every labels file below `path`'s folder, with its picture."""
    names, width = _scheme(path)
    root = path.parent
    pictures = Namesakes((_label_stem(image.relative_to(root)), image) for image in find_images(root))
    for labels in label_files(root, ".txt"):
        if image := pictures.picture(labels.relative_to(root).with_suffix("")):
            yield Record(str(image), _faces(_rows(labels, len(names), width), names, image_size(image)))
        elif LABEL_START.match(labels.read_bytes()):  # and not a list of files or classes
            raise InputError(f"{labels}: no picture has its name; add the picture, or remove these labels")


def _scheme(path: Path) -> tuple[list[str], int]:
    """The points' names, and how many numbers each has."""
    try:
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader)  # as text, so that a point named `no` or `01` stays so
        count, width = map(int, settings["kpt_shape"])
        named = settings.get("kpt_names") or numbered(count)
        names = list(map(str, named if isinstance(named, list) else next(iter(named.values()))))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path}: not a YOLO pose dataset, which has kpt_shape: [points, 2 or 3]") from None
    if not 0 < len(names) == count or width not in (2, 3):
        raise InputError(f"{path}: kpt_shape must be [{len(names)}, 2 or 3], for its {len(names)} points")
    return names, width


def _label_stem(image: Path) -> Path:
    return Path(*("labels" if part.lower() == "images" else part for part in image.parent.parts), image.stem)


def _rows(labels: Path, count: int, width: int) -> np.ndarray:
    lines = [line.split() for line in read_lines(labels) if line]
    try:
        rows = np.array(lines, float).reshape(len(lines), 5 + count * width)
    except ValueError:
        raise InputError(f"{labels}: each line needs a class, a box and {count} points of {width} numbers") from None
    if (rows[:, 1:5] > 2).any():
        raise InputError(f"{labels}: its numbers look like pixels, but YOLO's run from 0 to 1 across the picture")
    return rows


def _faces(rows: np.ndarray, names: list[str], size: tuple[int, int]) -> Faces:
    marks = rows[:, 5:].reshape(len(rows), len(names), (rows.shape[1] - 5) // len(names))
    known = marks[..., 2:] > 0 if marks.shape[2] == 3 else (marks > 0).any(-1, keepdims=True)
    boxes = np.c_[rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 1:3] + rows[:, 3:5] / 2] * (size * 2)
    points, hidden = np.where(known, marks[..., :2] * size, np.nan), (marks[..., 2:] == HIDDEN).any(-1)
    return labelled_faces(list(points), names, list(boxes), list(hidden))
