"""Labels in any format, from a file or a folder."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from zoo.errors import InputError
from zoo.formats import coco, cvat, imagefolder, pts, sheets, table, yolo
from zoo.formats.deeplabcut import project as deeplabcut
from zoo.formats.deeplabcut.labels import is_sheet as is_deeplabcut
from zoo.formats.locating import Locator
from zoo.formats.records import Record, by_picture

# What marks a folder as each format, in the order that they are tried.
MARKS = (
    imagefolder.METADATA,
    "config.yaml",
    "CollectedData_*",
    "data.yaml",
    "*.xml",
    "annotations/*.json",
    "**/*.pts",
    "*.json",
)
READERS = {".json": coco.read, ".xml": cvat.read, ".yaml": yolo.read, ".yml": yolo.read, ".pts": pts.read}
ADVICE = {
    (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"): "unpack the archive first",
    (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"): "save the spreadsheet as .xlsx or as CSV UTF-8",
    (".txt",): "give a YOLO dataset's data.yaml, or name a table .csv",
}


def read_records(path: Path) -> Iterator[Record]:
    """One record for each picture, with its `file` as a path that opens from here."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_table(path):
        return _read_table(path)
    return by_picture(_read_folder(path) if path.is_dir() else _read_file(path))


def is_ours(path: Path) -> bool:
    """Whether the labels' boxes are head boxes as zoo means them."""
    return is_table(path) or path.name.lower() == imagefolder.METADATA or (path / imagefolder.METADATA).is_file()


def is_table(path: Path) -> bool:
    return path.suffix.lower() in sheets.SUFFIXES and path.is_file() and not is_deeplabcut(path)


def _read_file(path: Path) -> Iterable[Record]:
    suffix = path.suffix.lower()
    if path.name.lower() == imagefolder.METADATA:
        return imagefolder.read(path.parent)
    if suffix in (*sheets.SUFFIXES, ".h5") or path.name.lower() == deeplabcut.LABELS:
        return deeplabcut.read(path)
    if suffix not in READERS:
        advice = "".join(f"; {text}" for suffixes, text in ADVICE.items() if suffix in suffixes)
        known = ", ".join((*sheets.SUFFIXES, ".h5", *READERS))
        raise InputError(f"{path}: labels are a folder, or a file that ends in one of {known}{advice}")
    return READERS[suffix](path)


def _read_folder(folder: Path) -> Iterable[Record]:
    for mark in MARKS:
        in_any_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", mark.lower())
        if files := sorted(file for file in folder.glob(in_any_case) if not file.name.startswith(".")):
            if mark == "**/*.pts":
                return pts.read(folder)
            return deeplabcut.read(folder) if mark == "CollectedData_*" else chain.from_iterable(map(_read_file, files))
    raise InputError(f"{folder}: holds no labels: none of {', '.join(MARKS)}")


def _read_table(path: Path) -> Iterator[Record]:
    """A file is a full path, or relative to the current folder or to the table's."""
    locator, doubts = Locator(), dict[str, str]()

    @cache
    def photo(name: str) -> str:
        found = list(dict.fromkeys(str(place.resolve()) for place in locator.find(name, Path(), path.parent)))
        if len(found) == 1:
            return found[0]
        either = f"could be {' or '.join(found)}; give its full path"
        doubts[name] = either if found else "is neither here nor beside the table"
        return name

    for record in table.read_gathered(path, photo):
        if record.faces and record.file in doubts:
            raise InputError(f"{path}: the photo {record.file!r} {doubts[record.file]}")
        yield record
