"""Records to any format, as a bundle that the other tool opens: the labels with their pictures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType

from zoo.errors import InputError
from zoo.files import move_in, scratch
from zoo.formats import coco, cvat, deeplabcut, pts, table, yolo
from zoo.formats.bundle import gather
from zoo.formats.predictions import deeplabcut as deeplabcut_predictions
from zoo.formats.predictions import sleap
from zoo.formats.predictions.recordings import write_each
from zoo.formats.records import Record

BUNDLES: dict[str, ModuleType] = {"coco": coco, "cvat": cvat, "deeplabcut": deeplabcut, "yolo": yolo, "pts": pts}
FORMATS = ("csv", *BUNDLES)  # which are read, too
PREDICTIONS = {"deeplabcut-predictions": deeplabcut_predictions.write, "sleap": sleap.write}
BY_SUFFIX = {".csv": "csv", ".json": "coco", ".xml": "cvat"}


def choose_format(out: Path, name: str | None) -> str:
    """`name`, or what `out`'s suffix says. They must agree."""
    implied = BY_SUFFIX.get(out.suffix.lower())
    if out.suffix.lower() in (".slp", ".h5"):
        raise InputError(
            f"{out}: give a folder as --out, with --format {' or '.join(PREDICTIONS)}; each video gets a file"
        )
    if name == "sleap":
        sleap.require_library()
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
    """`out` is a new file or folder, and appears whole. `home` is where it will be used, if not there."""
    if form != "csv" and not names:
        raise InputError(f"{form} holds points, and these results have none; use csv")
    with scratch(out.absolute().parent) as folder:
        draft = folder / out.absolute().name
        if form == "csv":
            table.write(records, names, draft)
        elif form in PREDICTIONS:
            write_each(PREDICTIONS[form], records, names, draft, home or out.resolve())
        elif out.suffix.lower() in BY_SUFFIX:
            BUNDLES[form].write(gather(records, draft.with_suffix(".images")), names, draft)
        else:
            pictures, labels = gather(records, draft / BUNDLES[form].IMAGES), draft / BUNDLES[form].LABELS
            labels.parent.mkdir(exist_ok=True)
            options = {"home": home or out.resolve()} if form == "deeplabcut" else {}
            BUNDLES[form].write(pictures, names, labels, **options)
        for made, target in reversed(list(zip(outputs(draft), outputs(out), strict=True))):
            move_in(made, target)
