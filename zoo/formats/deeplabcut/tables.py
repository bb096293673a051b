"""Writing DeepLabCut's table, of labels or of predictions, as a CSV and its H5 twin."""

import csv
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.formats.deeplabcut.h5 import KEY
from zoo.formats.deeplabcut.labels import LEVELS
from zoo.formats.sheets import inert
from zoo.formats.table import open_table


def individuals(count: int) -> list[str]:
    return [f"individual{number + 1}" for number in range(count)]


def write_twins(values: np.ndarray, rows: pd.Index, scorer: str, names: Sequence[str], sheet: Path) -> None:
    """`values` (rows, individuals, K, 2 or 3) are x, y and any likelihood. One individual makes it single-animal."""
    _, count, _, coords = values.shape
    titles = [[scorer], individuals(count), names, ["x", "y", "likelihood"][:coords]]
    columns = pd.MultiIndex.from_product(titles, names=LEVELS)
    frame = pd.DataFrame(values.reshape(len(rows), -1), rows, columns if count > 1 else columns.droplevel(1))
    with warnings.catch_warnings(action="ignore"):  # PyTables warns of how pandas stores the titles
        frame.to_hdf(sheet.with_suffix(".h5"), key=KEY, mode="w")
    with open_table(sheet, "w") as stream:
        lines = csv.writer(stream)
        lines.writerows([level, *map(inert, frame.columns.get_level_values(level))] for level in frame.columns.names)
        for index, row in zip(rows, frame.to_numpy(), strict=True):
            first = "/".join(index) if isinstance(index, tuple) else index
            lines.writerow([first, *("" if value != value else value for value in row.tolist())])
