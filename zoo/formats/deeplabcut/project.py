"""A DeepLabCut project: config.yaml, and the labelled frames with their CSV and its H5 twin."""

import datetime
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml

from zoo.errors import InputError
from zoo.formats.bundle import HIDDEN, SEEN, Picture
from zoo.formats.deeplabcut.h5 import seal
from zoo.formats.deeplabcut.labels import AXES, SAME, Sheet, load, load_current
from zoo.formats.locating import Locator, label_files
from zoo.formats.records import Record, labelled_faces
from zoo.visibility import OCCLUDED

LABELS, IMAGES = "config.yaml", "labeled-data/frames"
SCORER = "zoo"
DEFAULTS = yaml.safe_load("""
{engine: pytorch, identity: false, start: 0, stop: 1, numframes2pick: 20, skeleton: [], skeleton_color: black,
 pcutoff: 0.6, dotsize: 8, alphavalue: 0.7, colormap: rainbow, TrainingFraction: [0.95], iteration: 0,
 default_net_type: resnet_50, default_augmenter: default, snapshotindex: -1, detector_snapshotindex: -1, batch_size: 8,
 detector_batch_size: 1, cropping: false, x1: 0, x2: 640, y1: 277, y2: 624, corner2move2: [50, 50], move2corner: true}
""")


def write(pictures: list[Picture], names: Sequence[str], path: Path, home: Path) -> None:
    """A multi-animal project if any picture has several faces. `home` is where the project will lie."""
    import pandas as pd

    from zoo.formats.deeplabcut.tables import individuals, write_twins

    most = max(1, *(len(picture.faces) for picture in pictures))
    values, several = np.full((len(pictures), most, len(names), 2), np.nan), most > 1
    for row, picture in zip(values, pictures, strict=True):
        shown = np.where(_shown(picture)[..., None], picture.faces.points.round(2), np.nan)
        row[: len(picture.faces)] = shown
    rows = pd.MultiIndex.from_product([*([part] for part in IMAGES.split("/")), [picture.name for picture in pictures]])
    write_twins(values, rows, SCORER, names, sheet := path.parent / IMAGES / f"CollectedData_{SCORER}.csv")
    seal(sheet.with_suffix(".h5"))
    width, height = pictures[0].size
    parts = {
        "individuals": individuals(most),
        "uniquebodyparts": [],
        "multianimalbodyparts": list(names),
        "bodyparts": "MULTI!",
        "default_track_method": "ellipse",
    }
    config = {
        "Task": "faces",
        "scorer": SCORER,
        "date": datetime.date.today().strftime("%b%d"),
        "multianimalproject": several,
        "project_path": str(home),
        "video_sets": {"videos/frames.mp4": {"crop": f"0, {width}, 0, {height}"}},  # its stem names the frames' folder
    }
    path.write_text(
        yaml.safe_dump(config | (parts if several else {"bodyparts": list(names)}) | DEFAULTS, sort_keys=False),
        encoding="utf-8",
    )


def read(path: Path) -> Iterator[Record]:
    """One sheet or H5, or every labelled folder below a project. As in DeepLabCut, a blank point cannot be seen."""
    is_project = path.is_dir() or path.name.lower() == LABELS
    sheets = list(_project(path if path.is_dir() else path.parent)) if is_project else [load(path)]
    names = list(dict.fromkeys(column[-2] for sheet in sheets for column in sheet.columns))
    photos, locator = dict[str, dict[tuple[str, ...], np.ndarray]](), Locator()  # each animal's points (K, 2)
    asked = defaultdict[str, set[str]](set)  # for each photo, the points that its sheets have columns for
    for sheet in sheets:
        places = [(column[:-2], (names.index(column[-2]), AXES.index(column[-1]))) for column in sheet.columns]
        for picture, values in zip(sheet.pictures, sheet.values.tolist(), strict=True):
            animals = photos.setdefault(photo := _photo(picture, sheet.file, locator), {})
            asked[photo].update(column[-2] for column in sheet.columns)
            for (animal, place), value in zip(places, values, strict=True):
                points = animals.setdefault(animal, np.full((len(names), 2), np.nan))
                if abs(points[place] - value) > SAME:
                    raise InputError(
                        f"{sheet.file}: {picture} is labelled twice, with {names[place[0]]} in two places; keep one"
                    )
                known = np.fmax(points[place], value)
                points[place] = known
    for photo, animals in photos.items():
        for points in animals.values():
            if (halves := np.isnan(points).sum(1) == 1).any():
                raise InputError(f"{path}: in {photo}, {names[halves.argmax()]} has only one of x and y")
        hidden = [np.isnan(points[:, 0]) & np.isin(names, list(asked[photo])) for points in animals.values()]
        yield Record(photo, labelled_faces(list(animals.values()), names, hidden=hidden))


def _project(folder: Path) -> Iterator[Sheet]:
    """Beside labeled-data, a project keeps old copies of its labels for training."""
    labelled = folder / "labeled-data"
    pairs = defaultdict[Path, dict[str, Path]](dict)
    for file in label_files(labelled if labelled.is_dir() else folder, ".csv", ".h5"):
        if file.name.lower().startswith("collecteddata_"):
            pairs[file.with_suffix("")][file.suffix.lower()] = file
    for pair in pairs.values():
        yield load_current(pair[".csv"], pair[".h5"]) if len(pair) == 2 else load(*pair.values())


def _photo(picture: str, sheet: Path, locator: Locator) -> str:
    """From the project's root; or beside the sheet, if its folder was renamed or taken out of the project."""
    folder = Path(os.path.abspath(sheet.parent))
    found = locator.find(picture, folder.parent.parent)
    return str(found[0]) if found else locator.beside(PureWindowsPath(picture).name, folder)


def _shown(picture: Picture) -> np.ndarray:
    """(N, K). A hidden point is blank, unless its face is someone's labels, whose place for it would be lost."""
    labelled = np.isin(picture.faces.scores, (0, OCCLUDED, 1)).all(1, keepdims=True)
    return picture.visibility() >= np.where(labelled, HIDDEN, SEEN)
