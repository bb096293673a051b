"""Records to any format, as a bundle that the other tool opens: the labels with their pictures."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from zoo.errors import InputError
from zoo.files import move_in, scratch
from zoo.formats.bundle import gather
from zoo.formats.predictions.recordings import write_each
from zoo.formats.records import Record

# A format's module is imported when it is written, to keep the command's start short.
BUNDLES = ("coco", "cvat", "deeplabcut", "yolo", "pts")
FORMATS = ("csv", *BUNDLES)  # which are read, too
PREDICTIONS = {"deeplabcut-predictions": "predictions.deeplabcut", "sleap": "predictions.sleap"}
MODULES = {"csv": "table", "deeplabcut": "deeplabcut.project", **PREDICTIONS}
BY_SUFFIX = {".csv": "csv", ".json": "coco", ".xml": "cvat"}


def choose_format(out: Path, name: str | None) -> str:
    """`name`, or what `out`'s suffix says. They must agree."""
    implied = BY_SUFFIX.get(out.suffix.lower())
    if out.suffix.lower() in (".slp", ".h5"):
        raise InputError(
            f"{out}: give a folder as --out, with --format {' or '.join(PREDICTIONS)}; each video gets a file"
        )
    if name == "sleap" and not find_spec("sleap_io"):
        raise InputError("SLEAP's files are written by sleap-io: pip install sleap-io")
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
    module = import_module(f"zoo.formats.{MODULES.get(form, form)}")
    with scratch(out.absolute().parent) as folder:
        draft = folder / out.absolute().name
        if form == "csv":
            module.write(records, names, draft)
        elif form in PREDICTIONS:
            write_each(module.write, records, names, draft, home or out.resolve())
        elif out.suffix.lower() in BY_SUFFIX:
            module.write(gather(records, draft.with_suffix(".images")), names, draft)
        else:
            pictures, labels = gather(records, draft / module.IMAGES), draft / module.LABELS
            labels.parent.mkdir(exist_ok=True)
            options = {"home": home or out.resolve()} if form == "deeplabcut" else {}
            module.write(pictures, names, labels, **options)
        for made, target in reversed(list(zip(outputs(draft), outputs(out), strict=True))):
            move_in(made, target)
