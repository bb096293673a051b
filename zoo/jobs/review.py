"""The faces that are most worth a person's look."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from zoo.faces import Faces
from zoo.records import Record

SCENE = 2.0  # seconds; of one track's frames within so long, only the worst is offered


def sureness(faces: Faces) -> np.ndarray:
    """(N,): the mean of the points' scores and of the lowest one, or else the box's score."""
    return (faces.scores.mean(1) + faces.scores.min(1)) / 2 if faces.names else faces.box_scores


def most_doubtful(records: Iterable[Record], count: int) -> list[Record]:
    """The `count` least sure faces, in their records and in the order that they came."""
    rows, kept = defaultdict(list), {}
    for _, order, row, record in heapq.nsmallest(count, _candidates(records)):
        rows[order].append(row)
        kept[order] = record
    return [kept[order].only(sorted(rows[order])) for order in sorted(kept)]


def _candidates(records: Iterable[Record]) -> Iterator[tuple[float, int, int, Record]]:
    for _, scene in groupby(enumerate(records), key=lambda item: (item[1].file, (item[1].time or 0) // SCENE)):
        worst: dict[object, tuple[float, int, int, Record]] = {}
        for order, record in scene:
            for row, score in enumerate(sureness(record.faces).tolist()):
                key = record.tracks[row] if record.tracks else (order, row)
                candidate = (score, order, row, record)
                worst[key] = min(worst.get(key, candidate), candidate, key=lambda item: item[:3])
        yield from worst.values()
