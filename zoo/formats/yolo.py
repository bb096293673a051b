"""YOLO pose, as Ultralytics reads it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from zoo.errors import InputError
from zoo.faces import numbered, side_partners
from zoo.formats.bundle import HIDDEN, Picture
from zoo.formats.records import Record, labelled_faces
from zoo.media.images import load_image
from zoo.media.listing import find_images

LABELS, IMAGES = "data.yaml", "train/images"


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
    """Every picture below `path`'s folder that has a labels file."""
    try:
        settings = yaml.safe_load(path.read_bytes())
        count, width = settings["kpt_shape"]
        names = [str(name) for name in next(iter(settings.get("kpt_names", {}).values()), numbered(count))]
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path}: not a YOLO pose dataset, which has kpt_shape: [points, 2 or 3]") from None
    for image in find_images(path.parent):
        parts = ["labels" if part == "images" else part for part in image.relative_to(path.parent).parts]
        labels = path.parent.joinpath(*parts).with_suffix(".txt")
        if not labels.exists():
            continue
        try:
            lines = [line.split() for line in labels.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
            rows = np.array(lines, float).reshape(len(lines), 5 + count * width)
        except ValueError:
            raise InputError(
                f"{labels}: each line needs a class, a box and {count} points of {width} numbers"
            ) from None
        size, marks = load_image(image).size, rows[:, 5:].reshape(len(rows), count, width)
        known = marks[..., 2:] > 0 if width == 3 else (marks > 0).any(-1, keepdims=True)
        boxes = np.c_[rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 1:3] + rows[:, 3:5] / 2] * (size * 2)
        points, hidden = np.where(known, marks[..., :2] * size, np.nan), (marks[..., 2:] == HIDDEN).any(-1)
        yield Record(str(image), labelled_faces(list(points), names, list(boxes), list(hidden)))
