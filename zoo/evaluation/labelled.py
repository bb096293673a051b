"""Labelled faces, and the points and units that the measures share."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.formats.imagefolder import METADATA, Row, read_rows

BOX_WIDTH = 70  # the DIFE paper gives pixel errors as if every box were this wide


def read_labelled(folder: Path) -> list[Row]:
    rows = read_rows(folder)
    if not rows:
        raise InputError(f"{folder / METADATA}: holds no faces")
    for row in rows:
        if row.box is None or not row.names:
            raise InputError(f"{folder / METADATA}: {Path(row.file_name).name} needs a box and anchors")
    return rows


def scored_names(row: Row, available: Collection[str]) -> list[str]:
    """The labelled names among `available`. As in the DIFE paper, the mouth counts only in place of a nose."""
    shared = [name for name in row.names if name in available]
    if not shared:
        raise InputError(f"{row.file_name}: its anchors, {row.names}, share no name with {list(available)}")
    return [name for name in shared if not (name == "mouth" and "nose" in shared)]


def pixel_errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Between points (..., 2) in crop coordinates."""
    return np.linalg.norm(found - truth, axis=-1) * BOX_WIDTH / 2
