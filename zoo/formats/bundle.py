"""The pictures that travel with exported labels, and the way back from a label to its picture."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.records import Record, with_images


class Picture(NamedTuple):
    name: str  # of its file
    size: tuple[int, int]
    faces: Faces

    def clipped_boxes(self) -> np.ndarray:
        """(N, 4); other tools refuse boxes that reach past the picture."""
        return np.clip(self.faces.boxes, 0, self.size * 2)

    def inside(self) -> np.ndarray:
        """(N, K): whether each point is labelled, and on the picture."""
        return np.all((self.faces.points >= 0) & (self.faces.points <= self.size), axis=-1)


def gather(records: Iterable[Record], folder: Path) -> list[Picture]:
    """Put each record's picture into `folder`, upright and as a JPEG or PNG, under a name whose stem no other has."""
    folder.mkdir(parents=True, exist_ok=True)
    pictures, taken = [], set[str]()
    wanted = (record for record in records if not record.error and (record.faces or record.frame is None))
    for record, image in with_images(wanted):
        source, copies = PurePath(record.file), 1
        stem = first = re.sub(r'[\x00-\x1f\ud800-\udfff\\:*?"<>|]', "_", source.stem) + (
            "" if record.frame is None else f"-{record.frame:06d}"
        )
        while stem.casefold() in taken:
            stem = f"{first}-{(copies := copies + 1)}"
        taken.add(stem.casefold())
        if record.frame is None and _is_plain(record.file):
            name = Path(shutil.copyfile(source, folder / (stem + source.suffix.lower()))).name
        else:
            image.save(folder / (name := f"{stem}.jpg"), quality=95)
        pictures.append(Picture(name, image.size, record.faces))
    if not pictures:
        raise InputError("there is no picture to export: no photo could be read, and no frame has a face")
    return sorted(pictures, key=lambda picture: picture.name)


def beside(name: str, *folders: Path) -> str:
    """The file `name` in the first of `folders` that has it; where none has, in the first."""
    places = [folder / name.replace("\\", "/") for folder in folders]
    return str(next((place for place in places if place.is_file()), places[0]))


def _is_plain(file: str) -> bool:
    """Whether every tool would see the same pixels as zoo does."""
    with Image.open(file) as image:
        upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        usual = image.format in ("JPEG", "PNG") and Path(file).suffix.lower() in (".jpg", ".jpeg", ".png")
        return upright and usual and image.mode in ("RGB", "L") and ";16" not in str(image.tile)
