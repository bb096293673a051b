"""The counts, tables and charts of a report."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zoo.columns import ANGLES
from zoo.geometry.boxes import sides
from zoo.report.charts import Chart, angle_limit, duration, histogram, over_time
from zoo.report.results import NONE, Results
from zoo.report.samples import DOUBTFUL
from zoo.visibility import VISIBLE

MOST_TRACKS = 400  # that get a chart


class Counts(NamedTuple):
    photos: int
    empty_photos: int
    frames: int
    empty_frames: int
    heads: int
    doubtful: int
    failed: int  # files
    kinds: list[tuple[str, int]]


class Point(NamedTuple):
    name: str
    seen: int  # on so many heads
    hidden: int
    absent: int


class Video(NamedTuple):
    file: str
    length: str
    frames: int
    with_head: int
    most_heads: int  # in one frame
    tracks: int


def counts(results: Results) -> Counts:
    is_photo, empty, kinds = results.pictures["frame"] == NONE, results.counts == 0, results.faces.kinds
    return Counts(
        photos=int(is_photo.sum()),
        empty_photos=int(empty[is_photo].sum()),
        frames=int((~is_photo).sum()),
        empty_frames=int(empty[~is_photo].sum()),
        heads=len(results.faces),
        doubtful=int((results.sureness < DOUBTFUL).sum()),
        failed=len({file for files in results.errors.values() for file in files}),
        kinds=Counter(() if kinds is None else kinds).most_common(),
    )


def points(results: Results) -> list[Point]:
    scores = results.faces.scores
    seen, absent = (scores >= VISIBLE).sum(0), (scores == 0).sum(0)
    return list(map(Point, results.faces.names, seen, len(scores) - seen - absent, absent))


def distributions(results: Results) -> Iterator[Chart]:
    faces = results.faces
    if len(faces):
        yield histogram("Sureness", results.sureness, 0, 1, decimals=2)
        yield histogram(
            "Head size", sides(faces.boxes), 0, 200 * np.ceil(np.percentile(sides(faces.boxes), 99) / 200), " px"
        )
    if faces.angle_scores is not None and len(faces):
        yield histogram("Angle score", faces.angle_scores, 0, 1, decimals=2)
    for name, angles in zip(ANGLES, () if faces.angles is None else faces.angles.T, strict=False):
        yield histogram(name.capitalize(), angles, -angle_limit(angles), angle_limit(angles), "°")


def videos(results: Results) -> Iterator[Video]:
    pictures, tracks = results.pictures, Counter(int(results.heads["file"][rows[0]]) for rows in _tracks(results))
    for rows in _groups(np.flatnonzero(pictures["frame"] != NONE), pictures["file"]):
        (file, _, last, _), heads = pictures[rows[-1]].item(), results.counts[rows]
        length = duration(last) if np.isfinite(last) else ""
        yield Video(results.files[file], length, len(rows), int((heads > 0).sum()), heads.max(), tracks[file])


def track_charts(results: Results) -> Iterator[Chart]:
    """The longest tracks first."""
    angles, heads = results.faces.angles, results.heads
    if angles is None:
        return
    for rows in sorted(_tracks(results), key=len, reverse=True)[:MOST_TRACKS]:
        (file, _, _, track), frames = heads[rows[0]].item(), heads["frame"][rows]
        doubtful = (results.sureness[rows] < DOUBTFUL).mean()
        note = (
            f"in {len(rows):,} of the frames from {frames[0]:,} to {frames[-1]:,}; doubtful in {doubtful:.0%} of them"
        )
        yield over_time(f"{results.files[file]}, track {track}", note, frames, heads["time"][rows], angles[rows])


def _tracks(results: Results) -> list[np.ndarray]:
    """The rows of each, in the order of their frames."""
    heads = results.heads
    order = np.lexsort((heads["frame"], heads["track"], heads["file"]))
    return _groups(
        order[(heads["track"][order] != NONE) & (heads["frame"][order] != NONE)], heads["file"], heads["track"]
    )


def _groups(rows: np.ndarray, *keys: np.ndarray) -> list[np.ndarray]:
    """`rows`, cut wherever one of `keys` changes."""
    changes = np.any([np.diff(key[rows]) != 0 for key in keys], 0)
    return np.split(rows, np.flatnonzero(changes) + 1) if len(rows) else []
