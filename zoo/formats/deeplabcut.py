"""A DeepLabCut project: config.yaml, and the labelled frames with their CSV and its H5 twin."""

import csv
import datetime
import pickletools
import warnings
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from zoo.errors import InputError
from zoo.formats.bundle import HIDDEN, SEEN, Picture, beside
from zoo.formats.records import Record, labelled_faces
from zoo.formats.sheets import as_typed, inert, number, sheet_rows
from zoo.formats.table import open_table
from zoo.visibility import OCCLUDED

LABELS, IMAGES = "config.yaml", "labeled-data/frames"
SCORER, KEY = "zoo", "df_with_missing"
LEVELS = ("scorer", "individuals", "bodyparts", "coords")
DEFAULTS = yaml.safe_load("""
{engine: pytorch, identity: false, start: 0, stop: 1, numframes2pick: 20, skeleton: [], skeleton_color: black,
 pcutoff: 0.6, dotsize: 8, alphavalue: 0.7, colormap: rainbow, TrainingFraction: [0.95], iteration: 0,
 default_net_type: resnet_50, default_augmenter: default, snapshotindex: -1, detector_snapshotindex: -1, batch_size: 8,
 detector_batch_size: 1, cropping: false, x1: 0, x2: 640, y1: 277, y2: 624, corner2move2: [50, 50], move2corner: true}
""")

Sheet = tuple[list[tuple[str, ...]], list[str], np.ndarray]  # each column's titles, each row's picture, the values


def write(pictures: list[Picture], names: Sequence[str], path: Path, home: Path) -> None:
    """A multi-animal project if any picture has several faces. `home` is where the project will lie."""
    import pandas as pd

    most = max(len(picture.faces) for picture in pictures)
    individuals = [f"individual{number + 1}" for number in range(most or 1)]
    several = len(individuals) > 1
    values = np.full((len(pictures), len(individuals), len(names), 2), np.nan)
    for row, picture in zip(values, pictures, strict=True):
        row[: len(picture.faces)] = np.where(_shown(picture)[..., None], picture.faces.points.round(2), np.nan)
    columns = pd.MultiIndex.from_product([[SCORER], individuals, names, ["x", "y"]], names=LEVELS)
    rows = pd.MultiIndex.from_product([*([part] for part in IMAGES.split("/")), [picture.name for picture in pictures]])
    frame = pd.DataFrame(values.reshape(len(pictures), -1), rows, columns if several else columns.droplevel(1))
    labels = path.parent / IMAGES / f"CollectedData_{SCORER}"
    with warnings.catch_warnings(action="ignore"):  # PyTables warns of how pandas stores the titles
        frame.to_hdf(labels.with_suffix(".h5"), key=KEY, mode="w")
    with open_table(labels.with_suffix(".csv"), "w") as stream:
        sheet = csv.writer(stream)
        sheet.writerows([level, *map(inert, frame.columns.get_level_values(level))] for level in frame.columns.names)
        sheet.writerows(
            ["/".join(index), *("" if np.isnan(value) else value for value in row)]
            for index, row in zip(rows, frame.to_numpy(), strict=True)
        )
    width, height = pictures[0].size
    parts = {
        "individuals": individuals,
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
    """One CSV or H5, or every labelled folder below a project. There a CSV counts before its twin."""
    files = [path]
    if path.suffix.lower() not in (".csv", ".h5"):
        found = (path if path.is_dir() else path.parent).rglob("CollectedData_*")
        twins = sorted(
            (file for file in found if file.suffix in (".csv", ".h5")), key=lambda file: file.suffix != ".h5"
        )
        files = sorted({file.with_suffix(""): file for file in twins}.values())
    sheets = {file: _from_h5(file) if file.suffix.lower() == ".h5" else _from_csv(file) for file in files}
    names = list(dict.fromkeys(titles[-2] for columns, _, _ in sheets.values() for titles in columns))
    for file, (columns, pictures, values) in sheets.items():
        animals = {titles[1:-2]: np.full((len(pictures), len(names), 2), np.nan) for titles in columns}
        for (*animal, name, axis), column in zip(columns, values.T, strict=True):
            if axis in ("x", "y"):
                animals[tuple(animal[1:])][:, names.index(name), "xy".index(axis)] = column
        for row, picture in enumerate(pictures):
            photo = beside(picture, file.absolute().parent.parent.parent)  # from the project's root
            if not Path(photo).exists():  # the folder was renamed, or taken out of its project
                photo = str(file.with_name(Path(photo).name or "?"))
            yield Record(photo, labelled_faces([points[row] for points in animals.values()], names))


def is_sheet(path: Path) -> bool:
    with sheet_rows(path) as rows:
        return any(row[0].lower() == "scorer" for row, _ in zip(rows, range(3), strict=False))


def _shown(picture: Picture) -> np.ndarray:
    """(N, K). A hidden point is blank, unless its face is someone's labels, whose place for it would be lost."""
    labelled = np.isin(picture.faces.scores, (0, OCCLUDED, 1)).all(1, keepdims=True)
    return picture.visibility() >= np.where(labelled, HIDDEN, SEEN)


def _from_csv(path: Path) -> Sheet:
    with sheet_rows(path) as rows:
        titles = []
        for row in rows:
            if row[0].lower() in LEVELS:
                titles.append([as_typed(cell) for cell in row])
            if row[0].lower() == "coords":
                break
        every = list(zip_longest(*titles, fillvalue=""))
        places = [place for place, column in enumerate(every) if column[-1] in ("x", "y")]
        if len(titles) < 3 or not places:
            raise InputError("DeepLabCut labels start with rows for scorer, bodyparts and coords")
        columns, pictures, values = [every[place] for place in places], [], []
        if len(set(columns)) < len(columns):
            raise InputError("a body part has two columns for x, or for y")
        for row in rows:
            if any(row[len(every) :]):
                raise InputError("has more cells than the titles")
            row += [""] * len(every)
            pictures.append("/".join(row[: places[0]]))  # a picture's path takes one cell or three
            values.append([number(row[place], " ".join(every[place][-2:])) for place in places])
    return columns, pictures, np.reshape(values, (len(pictures), len(columns)))


def _from_h5(path: Path) -> Sheet:
    """With h5py, since pandas would unpickle parts of the file."""
    import h5py

    try:
        with h5py.File(path) as file:
            group = file[next(iter(file))]
            if "table" not in group:
                return (
                    _labels(group, "block0_items"),
                    ["/".join(row) for row in _labels(group, "axis1")],
                    group["block0_values"][()].reshape(-1, len(_labels(group, "axis0"))),
                )
            table, words = group["table"][()], _words(group["table"].attrs["values_block_0_kind"])
            values = table["values_block_0"]
            depth = len(words) // values.shape[1]
            return (
                [tuple(words[i : i + depth]) for i in range(0, len(words), depth)],
                [name.decode() for name in table["index"]],
                values,
            )
    except (OSError, KeyError, ValueError, StopIteration, AttributeError) as error:
        raise InputError(f"{path}: not DeepLabCut's labels ({error})") from None


def _labels(group: Any, axis: str) -> list[tuple[str, ...]]:
    if axis in group:
        return [(label.decode(),) for label in group[axis][()]]
    depth = int(group.attrs[f"{axis}_nlevels"])
    levels = (group[f"{axis}_level{level}"][()][group[f"{axis}_label{level}"][()]] for level in range(depth))
    return [tuple(part.decode() for part in label) for label in zip(*levels, strict=True)]


def _words(pickled: bytes) -> list[str]:
    """The strings in a pickle, in order, found by reading its opcodes and running none."""
    words, memo = list[str](), dict[Any, str]()
    for opcode, argument, _ in pickletools.genops(bytes(pickled)):
        if opcode.name.endswith("PUT") and words:
            memo[argument] = words[-1]
        elif opcode.name.endswith("GET") or isinstance(argument, str):
            words.append(argument if isinstance(argument, str) else memo[argument])
    return words
