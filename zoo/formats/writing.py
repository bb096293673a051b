"""Records to any format, as a bundle that the other tool opens: the labels with their pictures."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType

from zoo.errors import InputError
from zoo.files import atomic
from zoo.formats import coco, cvat, deeplabcut, pts, table, yolo
from zoo.formats.bundle import gather
from zoo.records import Record

BUNDLES: dict[str, ModuleType] = {"coco": coco, "cvat": cvat, "deeplabcut": deeplabcut, "yolo": yolo, "pts": pts}
FORMATS = ("csv", *BUNDLES)
BY_SUFFIX = {".csv": "csv", ".json": "coco", ".xml": "cvat"}


def choose_format(out: Path, name: str | None) -> str:
    """`name`, or what `out`'s suffix says. They must agree."""
    implied = BY_SUFFIX.get(out.suffix.lower())
    if (name or "csv") == "csv" and implied is None:
        raise InputError(f"{out}: --out must be a .csv, .json or .xml file, or a folder with --format")
    if name and implied and name != implied:
        raise InputError(f"{out}: that is a name for {implied}, not {name}; give a folder as --out")
    return name or implied or ""


def outputs(out: Path) -> list[Path]:
    """Everything that `write_records` makes for `out`."""
    extras = {".json": [".images"], ".xml": [".images", ".labels.json"]}.get(out.suffix.lower(), [])
    return [out, *map(out.with_suffix, extras)]


def write_records(
    records: Iterable[Record], names: Sequence[str], out: Path, form: str, home: Path | None = None
) -> None:
    """`out` is a file or a new folder. It appears last, and whole. `home` is where it will be used, if not there."""
    if form == "csv":
        return table.write(records, names, out)
    if not names:
        raise InputError(f"{form} holds points, and these results have none; use csv")
    module, single = BUNDLES[form], out.suffix.lower() in BY_SUFFIX
    with atomic(out) as draft:
        labels, images = (
            (draft / out.name, draft / out.with_suffix(".images").name)
            if single
            else (draft / module.LABELS, draft / module.IMAGES)
        )
        pictures = gather(records, images)
        if not pictures:
            raise InputError(f"{out}: there is no picture to export")
        labels.parent.mkdir(exist_ok=True)
        module.write(pictures, names, labels, *[home or out.resolve()] * (module is deeplabcut))
        if single:
            for extra in outputs(out)[1:]:
                shutil.rmtree(extra, ignore_errors=True)
                (draft / extra.name).replace(extra)
            content = labels.read_bytes()
            shutil.rmtree(draft)
            draft.write_bytes(content)
    return None
