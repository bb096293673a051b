"""One file per label format."""

from pathlib import Path

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats import imagefolder, table


def read_labels(path: Path) -> list[tuple[str, Faces]]:
    """(photo, faces) pairs from zoo's CSV, or from an image folder or its metadata.jsonl."""
    if path.is_dir() or path.name == imagefolder.METADATA:
        return imagefolder.read(path if path.is_dir() else path.parent)
    if path.suffix.lower() == ".csv":
        return table.read(path)
    raise InputError(f"{path}: labels are a .csv as `zoo annotate` writes it, or a folder with {imagefolder.METADATA}")
