"""The table that DeepLabCut writes when it analyses a video: x, y and likelihood, with a row for every frame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.errors import InputError
from zoo.formats.deeplabcut.tables import write_twins
from zoo.formats.predictions.recordings import Recording
from zoo.formats.table import as_read
from zoo.geometry.boxes import centres

SCORER = "DLC_zoo"  # SimBA takes what stands before "DLC_" in a file's name for the video's
MOST_CELLS = 500_000_000


def write(recording: Recording, names: Sequence[str], folder: Path, home: Path) -> dict[str, Path]:
    """A CSV and its H5 twin. They are multi-animal if two heads are ever there at once."""
    values = _values(recording, len(names))
    files = None if recording.video else [as_read(record.file) for record in recording.records]
    rows = pd.RangeIndex(len(values)) if files is None else pd.Index(files, dtype=object)
    write_twins(values, rows, SCORER, names, sheet := folder / "draft.csv")
    return {f"{SCORER}{suffix}": sheet.with_suffix(suffix) for suffix in (".csv", ".h5")}


def _values(recording: Recording, count: int) -> np.ndarray:
    """(rows, individuals, K, 3). What is not there is NaN, with a likelihood of 0."""
    records = recording.records
    rows = [record.frame or 0 for record in records] if recording.video else range(len(records))
    followed = recording.video and all(record.tracks or not record.faces for record in records)
    individual = _individuals(recording) if followed else {}
    places = [
        [individual[track] for track in record.tracks or ()] if followed else list(range(len(record.faces)))
        for record in records
    ]
    shape = (rows[-1] + 1, 1 + max(max(some, default=0) for some in places), count, 3)
    if np.prod(shape, dtype=float) > MOST_CELLS:
        raise InputError(
            f"{recording.video or 'the photos'}: {shape[0]:,} rows of {shape[1]:,} heads at once are past the limit of "
            f"{MOST_CELLS:,} cells in a DeepLabCut table; use sleap"
        )
    values = np.full(shape, np.nan)
    for row, some, record in zip(rows, places, records, strict=True):
        values[row, some, :, :2], values[row, some, :, 2] = record.faces.points, record.faces.scores
    values[~(values[..., 2] > 0) | np.isnan(values).any(-1)] = np.nan, np.nan, 0
    return values.round(3)


def _individuals(recording: Recording) -> dict[int, int]:
    """Each track's. A track takes over from the nearest that has ended, and the most seen individual comes first.

    A head that is lost and found gets a new track, and tools expect as many individuals as there are animals.
    """
    first, last, lengths = dict[int, tuple[int, np.ndarray]](), dict[int, tuple[int, np.ndarray]](), dict[int, int]()
    for row, record in enumerate(recording.records):
        for track, box in zip(record.tracks or (), record.faces.boxes, strict=True):
            first.setdefault(track, (row, box))
            last[track], lengths[track] = (row, box), lengths.get(track, 0) + 1
    chains: list[list[int]] = []
    for track, (start, box) in first.items():
        if free := [chain for chain in chains if last[chain[-1]][0] < start]:
            ends = np.array([last[chain[-1]][1] for chain in free])
            free[np.linalg.norm(centres(ends) - centres(box), axis=1).argmin()].append(track)
        else:
            chains.append([track])
    chains.sort(key=lambda chain: -sum(lengths[track] for track in chain))
    return {track: number for number, chain in enumerate(chains) for track in chain}
