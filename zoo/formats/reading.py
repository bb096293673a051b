"""Labels in any format, from a file or a folder."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from zoo.errors import InputError
from zoo.formats import coco, cvat, deeplabcut, imagefolder, pts, table, yolo
from zoo.formats.records import Record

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


def read_records(path: Path) -> Iterator[Record]:
    """With each `file` as a path that opens from here."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        return _read_folder(path)
    if is_ours(path):
        if path.name == imagefolder.METADATA:
            return imagefolder.read(path.parent)
        return (record._replace(file=_photo(record, path)) for record in table.read(path))
    suffix = path.suffix.lower()
    if suffix in (".csv", ".h5") or path.name == deeplabcut.LABELS:
        return deeplabcut.read(path)
    readers = {".json": coco.read, ".xml": cvat.read, ".yaml": yolo.read, ".yml": yolo.read, ".pts": pts.read}
    if suffix not in readers:
        raise InputError(
            f"{path}: labels are a .csv, .h5, .json, .xml, .yaml or .pts file, or their folder; unpack an archive first"
        )
    return readers[suffix](path)


def is_ours(path: Path) -> bool:
    """Whether the labels' boxes are head boxes as zoo means them."""
    if path.suffix.lower() == ".csv" and path.is_file():
        return not deeplabcut.is_sheet(path)
    return path.name == imagefolder.METADATA or (path / imagefolder.METADATA).is_file()


def _read_folder(folder: Path) -> Iterator[Record]:
    for mark in MARKS:
        if files := sorted(file for file in folder.glob(mark) if not file.name.startswith(".")):
            if mark == "**/*.pts":
                return pts.read(folder)
            return (
                deeplabcut.read(folder) if mark == "CollectedData_*" else chain.from_iterable(map(read_records, files))
            )
    raise InputError(f"{folder}: holds no labels: none of {', '.join(MARKS)}")


def _photo(record: Record, table: Path) -> str:
    """The file is a full path, or relative to the current folder or to the table's."""
    places = dict.fromkeys((folder / record.file.replace("\\", "/")).resolve() for folder in (Path(), table.parent))
    found = [str(place) for place in places if place.is_file()]
    if len(found) != 1 and record.faces:
        cause = (
            f"could be {' or '.join(found)}; give its full path" if found else "is neither here nor beside the table"
        )
        raise InputError(f"{table}: the photo {record.file!r} {cause}")
    return found[0] if found else record.file
