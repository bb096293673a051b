"""A whole table in arrays: an hour of video is too many rows for an object each."""

from array import array
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.header import Header
from zoo.formats.sheets import sheet_rows
from zoo.formats.table_rows import faces_of, parsed
from zoo.jobs.review import sureness
from zoo.media.frame import PACE

PLACE = np.dtype([("file", int), ("frame", int), ("time", float), ("track", int)])
NONE = -1  # for a photo's frame, and a head with no track


class Results(NamedTuple):
    files: list[str]
    faces: Faces  # every head
    sureness: np.ndarray  # (N,)
    heads: np.ndarray  # (N,) of PLACE: where each is
    pictures: np.ndarray  # (P,) of PLACE: every photo and frame that was read, by file and frame
    counts: np.ndarray  # (P,): the heads in each
    errors: dict[str, list[str]]  # the files, by cause


def read_results(path: Path) -> Results:
    files, errors, places, kinds = dict[str, int](), defaultdict[str, list[str]](list), [], []
    numbers, found = array("d"), array("b")
    with sheet_rows(path) as lines:
        header = Header.find(lines)
        for row in parsed(lines, header):
            if row.error:
                errors[row.error].append(row.file)
                continue
            frame, track = NONE if row.frame is None else row.frame, row.track if abs(row.track) < 2**31 else NONE
            places.append((files.setdefault(row.file, len(files)), min(frame, 2**40), row.time, track))
            found.append(row.has_face)
            if row.has_face:
                numbers.extend(row.values)
                kinds.append(row.kind)
    if not (places or errors):
        raise InputError(f"{path}: the table has no rows")
    faces = faces_of(np.asarray(numbers), kinds, header)
    rows, is_head = np.array(places, PLACE), np.array(found, bool)
    keys = np.stack([rows["file"], rows["frame"]], 1)
    _, first, picture = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    counts = np.bincount(picture[is_head], minlength=len(first))
    return Results(list(files), faces, sureness(faces), rows[is_head], rows[first], counts, errors)


def seconds(places: np.ndarray) -> np.ndarray:
    """The times (N,) of frames, with a stand-in where the file stores none."""
    return np.where(np.isnan(places["time"]), places["frame"] / PACE, places["time"])
