"""The pictures that travel with exported labels."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.records import Record, with_images
from zoo.visibility import VISIBLE

ABSENT, HIDDEN, SEEN = range(3)  # as COCO and YOLO number them


class Picture(NamedTuple):
    name: str  # of its file
    size: tuple[int, int]
    faces: Faces

    def clipped_boxes(self) -> np.ndarray:
        """(N, 4); other tools refuse boxes that reach past the picture."""
        return np.clip(self.faces.boxes, 0, self.size * 2)

    def visibility(self) -> np.ndarray:
        """(N, K): SEEN, HIDDEN, or ABSENT where a point is not labelled, off the picture, or not on such a head."""
        inside = np.all((self.faces.points >= 0) & (self.faces.points <= self.size), axis=-1)
        return np.select([~inside | (self.faces.scores == 0), self.faces.scores < VISIBLE], [ABSENT, HIDDEN], SEEN)


def gather(records: Iterable[Record], folder: Path) -> list[Picture]:
    """Put each record's picture into `folder`, upright and as a JPEG or PNG, under a name whose stem no other has."""
    folder.mkdir(parents=True, exist_ok=True)
    drafts, sources = [], []
    wanted = (one for one in records if not one.error and (one.faces or one.frame is None or one.chosen))
    for number, (record, image) in enumerate(with_images(wanted)):
        if record.frame is None and _is_plain(record.file):
            draft = Path(shutil.copyfile(record.file, folder / f".{number}{Path(record.file).suffix.lower()}"))
        else:
            image.save(draft := folder / f".{number}.jpg", quality=95)
        drafts.append(Picture(draft.name, image.size, record.faces))
        sources.append((Path(record.file).absolute(), record.frame))
    if not drafts:
        raise InputError("there is no picture to export: no photo could be read, and no frame has a face")
    pictures = []
    for picture, stem in zip(drafts, unique_stems(sources), strict=True):
        final = (folder / picture.name).rename(folder / (stem + Path(picture.name).suffix))
        pictures.append(picture._replace(name=final.name))
    return sorted(pictures, key=lambda picture: picture.name)


def unique_stems(sources: Sequence[tuple[Path, int | None]], taken: Iterable[str] = ()) -> Iterator[str]:
    """For each file and frame. Files of one name keep the folders that tell them apart, as in day2-cow."""
    namesakes, taken = defaultdict(set), set(taken)
    for file, _ in sources:
        namesakes[file.stem.casefold()].add(file.parent)
    roots = {name: os.path.commonpath(folders) for name, folders in namesakes.items()}
    for file, frame in sources:
        parts = [*file.parent.relative_to(roots[file.stem.casefold()]).parts, file.stem]
        plain = re.sub(r'^\.|[\x00-\x1f\ud800-\udfff\\:*?"<>|]', "_", "-".join(parts))
        stem = first = plain if frame is None else f"{plain}-{frame:06d}"
        copies = 1
        while stem.casefold() in taken:
            stem = f"{first}-{(copies := copies + 1)}"
        taken.add(stem.casefold())
        yield stem


def _is_plain(file: str) -> bool:
    """Whether every tool would see the same pixels as zoo does."""
    if Path(file).suffix.lower() not in (".jpg", ".jpeg", ".png"):  # Pillow cannot open every TIFF that zoo reads
        return False
    with Image.open(file) as image:
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        usual = image.format in ("JPEG", "PNG")
        return upright and usual and image.mode in ("RGB", "L") and ";16" not in str(image.tile)
