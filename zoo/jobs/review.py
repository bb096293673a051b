"""The pictures that are most worth a person's look."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from zoo.faces import Faces, side_partners
from zoo.formats.records import Record, clock
from zoo.geometry.boxes import centres, sides, to_crop
from zoo.geometry.rotations import turns
from zoo.visibility import VISIBLE

SCENE = 2.0  # seconds; of the frames within so long, one with faces is offered, and one without
CLEAR, LARGE = 0.8, 64  # a box's score, and its side in pixels
EMPTY = 1 / 3  # the share of the pictures that have no face, while there are enough that have
POOL = 5  # times as many pictures as are wanted are compared
ALIKE = 0.4  # a picture counts for so much when it is like one already taken, and for 1 more when it is not

Worth = Callable[[Faces], np.ndarray]


class Offer(NamedTuple):
    worth: float
    order: int  # of its record
    row: int  # of the face that is worth so much
    record: Record


def sureness(faces: Faces) -> np.ndarray:
    """(N,): the mean of the points' scores and of the lowest one, or else the box's score.

    A point that the head lacks is no cause for doubt. Nor is its far side, to a model that knows heads from any side.
    """
    if not faces.names:
        return faces.box_scores
    known = np.ma.masked_equal(faces.scores if faces.kinds is None else _without_far_side(faces), 0)
    return ((known.mean(1) + known.min(1)) / 2).filled(0)


def most_doubtful(records: Iterable[Record], count: int) -> list[Record]:
    """`count` varied pictures to correct: those with the least sure faces, and some in which none was found."""
    return _varied(records, count, lambda faces: 1.001 - sureness(faces))


def clear_sample(records: Iterable[Record], count: int) -> list[Record]:
    """`count` varied pictures to label first, some with no face. Small and unsure heads teach little, and come last."""
    rng = np.random.default_rng(1)

    def worth(faces: Faces) -> np.ndarray:
        return rng.uniform(0.7, 1) * 0.2 ** (1.0 * (faces.box_scores < CLEAR) + (sides(faces.boxes) < LARGE))

    return _varied(records, count, worth)


def _without_far_side(faces: Faces) -> np.ndarray:
    """The scores (N, K), with the better of each left and right pair for both.

    Where the names tell no pairs, a head's hidden points get 0, if they are no more than its turn can hide: none from
    the front, and half of all in profile. A head without angles may be in profile.
    """
    scores = faces.scores
    if partners := side_partners(faces.names):
        return np.maximum(scores, scores[:, [partners.get(point, point) for point in range(len(faces.names))]])
    rotations, present = faces.rotations, scores > 0
    aside = 1 if rotations is None else np.nan_to_num(np.abs(np.sin(np.radians(turns(rotations)))), nan=1)
    hidden = present & (scores < VISIBLE)
    explained = hidden.sum(1) <= np.rint(aside * (present.sum(1) // 2))
    return np.where(hidden & explained[:, None], 0, scores)


def _varied(records: Iterable[Record], count: int, worth: Worth) -> list[Record]:
    """Whole pictures, so that a head which is missing from the corrections is known to have been removed."""
    pools: tuple[list[Offer], list[Offer]] = ([], [])
    for offer in _offers(records, worth):
        pool = pools[bool(offer.record.faces)]
        (heapq.heappush if len(pool) < POOL * count else heapq.heappushpop)(pool, offer)
    empty, found = pools
    missed = min(len(empty), max(round(EMPTY * count), count - len(found)))
    chosen = _far_apart(empty, missed) + _far_apart(found, count - missed)
    return [offer.record._replace(chosen=True) for offer in sorted(chosen, key=lambda offer: offer.order)]


def _offers(records: Iterable[Record], worth: Worth) -> Iterator[Offer]:
    """Of each scene, its best picture with faces, and one without."""
    rng, readable = np.random.default_rng(0), (item for item in enumerate(records) if not item[1].error)
    for _, scene in groupby(readable, key=lambda item: (item[1].file, clock(item[1]) // SCENE)):
        best: dict[bool, Offer] = {}
        for order, record in scene:
            values = worth(record.faces) if record.faces else rng.uniform(0.9, 1, 1)
            offer = Offer(float(values.max()), order, int(values.argmax()), record)
            best[bool(record.faces)] = max(best.get(bool(record.faces), offer), offer)
        yield from best.values()


def _far_apart(offers: list[Offer], count: int) -> list[Offer]:
    """One by one, the offer that is worth most, counting those for less that are like one already taken."""
    if not 0 < count < len(offers):
        return offers[:count]
    traits = np.array([_traits(offer) for offer in offers])
    traits /= traits.std(0) + 1e-9
    worths, novelty, taken = np.array([offer.worth for offer in offers]), np.ones(len(offers)), list[int]()
    for _ in range(count):
        taken.append(int((worths * (ALIKE + novelty)).argmax()))
        worths[taken[-1]] = -1
        novelty = np.minimum(novelty, np.sqrt(((traits - traits[taken[-1]]) ** 2).mean(1) / 2))
    return [offers[index] for index in taken]


def _traits(offer: Offer) -> np.ndarray:
    """Its place among the results; and its face's place and size, how the points lie in it, and which of them show."""
    if not offer.record.faces:
        return np.array([float(offer.order)])
    face = offer.record.faces[offer.row]
    box, layout = face.boxes[0], np.nan_to_num(to_crop(face.points, face.boxes)[0])
    mixes = np.random.default_rng(0).normal(size=(4, 3 * len(face.names)))  # the same few numbers for any scheme
    pose = mixes @ np.c_[layout, face.scores[0] >= VISIBLE].ravel()
    return np.r_[offer.order, centres(box), np.log(sides(box)), pose]
