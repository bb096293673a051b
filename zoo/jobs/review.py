"""The faces that are most worth a person's look."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import numpy as np

from zoo.faces import Faces, side_partners
from zoo.formats.records import Record, clock
from zoo.geometry.boxes import sides

SCENE = 2.0  # seconds; of one track's frames within so long, only one is offered
CLEAR, LARGE = 0.8, 64  # a box's score, and its side in pixels

Rank = Callable[[Faces], np.ndarray]
Candidate = tuple[float, int, int, Record]  # its rank, its record's place, its row there, and the record


def sureness(faces: Faces) -> np.ndarray:
    """(N,): the mean of the points' scores and of the lowest one, or else the box's score.

    A point that the head lacks is no cause for doubt. Nor is its far side, to a model that knows heads from any side.
    """
    scores = faces.scores.copy()
    for point, partner in side_partners(faces.names).items() if faces.kinds is not None else ():
        scores[:, point] = faces.scores[:, [point, partner]].max(1)
    known = np.ma.masked_equal(scores, 0)
    return ((known.mean(1) + known.min(1)) / 2).filled(0) if faces.names else faces.box_scores


def most_doubtful(records: Iterable[Record], count: int) -> list[Record]:
    """The `count` least sure faces, to correct."""
    return _first(_candidates(records, sureness), count)


def clear_sample(records: Iterable[Record], count: int) -> list[Record]:
    """`count` faces at random, to label first. Small and unsure heads, which teach little, come last."""
    rng = np.random.default_rng(0)
    candidates = _candidates(records, lambda faces: 1.0 * (faces.box_scores < CLEAR) + (sides(faces.boxes) < LARGE))
    return _first(((flaws + rng.random(), order, row, record) for flaws, order, row, record in candidates), count)


def _first(candidates: Iterable[Candidate], count: int) -> list[Record]:
    """The `count` faces that rank lowest, in their records and in the order that they came."""
    rows, kept = defaultdict(list), {}
    for _, order, row, record in heapq.nsmallest(count, candidates):
        rows[order].append(row)
        kept[order] = record
    return [kept[order].only(sorted(rows[order])) for order in sorted(kept)]


def _candidates(records: Iterable[Record], rank: Rank) -> Iterator[Candidate]:
    for _, scene in groupby(enumerate(records), key=lambda item: (item[1].file, clock(item[1]) // SCENE)):
        worst: dict[object, Candidate] = {}
        for order, record in scene:
            for row, score in enumerate(rank(record.faces).tolist()):
                key = record.tracks[row] if record.tracks else (order, row)
                candidate = (score, order, row, record)
                worst[key] = min(worst.get(key, candidate), candidate, key=lambda item: item[:3])
        yield from worst.values()
