"""Which files a job reads, and any boxes that were given for them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.jobs.stream import Boxes
from zoo.media import images, video
from zoo.media.listing import LeftOut, find_files


def list_inputs(paths: Iterable[Path], left_out: LeftOut, results: Collection[str] = ()) -> list[str]:
    """Each photo and video once, in order. The folders whose real paths are `results` are not searched."""
    files = dict[str, str]()
    for path in paths:
        found = [str(path)]
        if path.is_dir():
            found = find_files(path, images.SUFFIXES | video.SUFFIXES, left_out, results)
            if not found:
                raise InputError("\n".join([f"{path}: the folder holds no photos or videos", *left_out.lines()]))
        real = {folder: os.path.realpath(folder) for folder in set(map(os.path.dirname, found))}
        for file in found:
            folder, name = os.path.split(file)
            files.setdefault(os.path.join(real[folder], name), file)
    return list(files.values())


def read_boxes(path: Path, files: Iterable[str], left_out: LeftOut) -> Boxes:
    """The boxes of those `files` that the table at `path` lists, with or without a face."""
    from zoo.formats.reading import is_ours, read_records  # every format, which most jobs can do without

    if path.exists() and (path.is_dir() or path.suffix == ".jsonl" or not is_ours(path)):
        raise InputError(f"{path}: --boxes takes a table with the columns file, x0, y0, x1 and y1, as zoo writes it")
    listed = defaultdict[str, dict[int, np.ndarray]](dict)
    for record in read_records(path):
        if not record.error:
            frames, frame = listed[os.path.realpath(record.file)], record.frame or 0
            frames[frame] = np.concatenate([frames.get(frame, np.empty((0, 4))), record.faces.boxes])
    boxes = {}
    for file in files:
        if (real := os.path.realpath(file)) in listed:
            boxes[file] = listed[real]
        else:
            left_out.add(file, f"not listed in {path}")
    if not boxes:
        raise InputError(f"{path} lists none of the inputs")
    return boxes
