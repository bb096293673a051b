"""Tracks without their jitter: a weighted mean over the frames before and after, so that nothing lags."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from numbers import Real

import numpy as np

from zoo.errors import InputError
from zoo.formats.records import Record, clock
from zoo.geometry.rotations import mean_rotation, to_angles, to_matrices

REACH = 2.5  # standard deviations
LONGEST = 10  # seconds


def require_window(seconds: float | None, option: str) -> None:
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if seconds is not None and not (is_number and 0 < seconds <= LONGEST):
        raise InputError(f"{option} takes seconds, above 0 and up to {LONGEST}, such as 0.06; got {seconds!r}")


def smoothed(records: Iterable[Record], seconds: float) -> Iterator[Record]:
    """`seconds` is the Gaussian window's standard deviation. Photos pass unchanged."""
    for _, group in groupby(records, key=lambda record: record.file):
        before, waiting = deque[Record](), deque[Record]()
        for record in group:
            waiting.append(record)
            while waiting and clock(record) - clock(waiting[0]) > REACH * seconds:
                yield _next(before, waiting, seconds)
        while waiting:
            yield _next(before, waiting, seconds)


def _next(before: deque[Record], waiting: deque[Record], seconds: float) -> Record:
    before.append(record := waiting.popleft())
    while clock(record) - clock(before[0]) > REACH * seconds:
        before.popleft()
    if not record.tracks:
        return record
    faces = record.faces[:]
    boxes, points, angles = faces.boxes, faces.points, faces.angles
    for row, track in enumerate(record.tracks):
        near = [
            (other, (other.tracks or ()).index(track)) for other in (*before, *waiting) if track in (other.tracks or ())
        ]
        offsets = np.array([clock(other) for other, _ in near]) - clock(record)
        # As far back as forward, or a moving head would be dragged at its track's ends.
        weights = np.exp(-((offsets / seconds) ** 2) / 2) * (
            np.abs(offsets) <= min(-offsets.min(), offsets.max()) + 1e-3
        )
        box = np.average([other.faces.boxes[at] for other, at in near], 0, weights)
        boxes[row] = box
        found = np.array([other.faces.points[at] for other, at in near])
        trust = (
            weights[:, None]
            * (np.array([other.faces.scores[at] for other, at in near]) + 1e-3)
            * np.isfinite(found[..., 0])
        )
        mean = (trust[..., None] * np.nan_to_num(found)).sum(0) / np.maximum(trust.sum(0), 1e-12)[:, None]
        points[row] = np.where(np.isnan(points[row]), np.nan, mean)
        if angles is not None:  # as rotations, since angles wrap
            turns = to_matrices(np.array([other.faces.angles[at] for other, at in near]))  # type: ignore[index]
            angles[row] = to_angles(mean_rotation(turns, weights))
    return record._replace(faces=faces)
