"""Which heads and pictures a reader should see."""

from typing import NamedTuple

import numpy as np

from zoo.jobs.review import SCENE
from zoo.report.results import NONE, Results, seconds

DOUBTFUL = 0.5  # a head's sureness
HEADS, AT_RANDOM, PHOTOS, STRETCHES = 48, 24, 48, 12  # the most of each that are shown


class Sample(NamedTuple):
    place: np.void  # of PLACE
    head: int | None  # None for the whole picture
    caption: str


def least_sure(results: Results) -> list[Sample]:
    """Of one track's frames within a scene, only the worst."""
    rows = np.flatnonzero(results.sureness < DOUBTFUL)
    rows = rows[np.argsort(results.sureness[rows], kind="stable")]
    heads = results.heads[rows]
    is_still = heads["frame"] == NONE
    tracks = np.where(is_still, rows, heads["track"])
    scenes = np.stack([heads["file"], tracks, seconds(heads) // SCENE])
    return _of_heads(results, rows[np.sort(np.unique(scenes, axis=1, return_index=True)[1])[:HEADS]])


def at_random(results: Results) -> list[Sample]:
    """From the heads that are not doubtful, which are the ones that would go unchecked."""
    return _of_heads(results, _some(np.flatnonzero(results.sureness >= DOUBTFUL), AT_RANDOM))


def empty_photos(results: Results) -> list[Sample]:
    empty = results.pictures[(results.counts == 0) & (results.pictures["frame"] == NONE)]
    return [Sample(place, None, "") for place in _some(empty, PHOTOS)]


def empty_stretches(results: Results) -> list[Sample]:
    """The middle frame of each of the longest runs without a head."""
    pictures = results.pictures
    runs = np.where((results.counts == 0) & (pictures["frame"] != NONE), pictures["file"], NONE)
    edges = np.flatnonzero(np.diff(runs, prepend=NONE - 1, append=NONE - 1))
    spans = np.stack([edges[:-1], edges[1:] - 1], 1)[runs[edges[:-1]] != NONE]
    longest = spans[np.argsort(spans[:, 0] - spans[:, 1], kind="stable")[:STRETCHES]]
    return [
        Sample(pictures[span.sum() // 2], None, "none in frames {:,} to {:,}".format(*pictures["frame"][span]))
        for span in longest
    ]


def _some(items: np.ndarray, count: int) -> np.ndarray:
    return items[np.sort(np.random.default_rng(0).permutation(len(items))[:count])]


def _of_heads(results: Results, rows: np.ndarray) -> list[Sample]:
    kinds = results.faces.kinds
    return [
        Sample(results.heads[row], row, f"{results.sureness[row]:.2f}" + ("" if kinds is None else f", {kinds[row]}"))
        for row in rows.tolist()
    ]
