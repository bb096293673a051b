"""Heads through a video: searched for on key frames, and followed in between, both ways, by their own landmarks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel

from zoo.detection.motion import Template
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Candidate, Spotter
from zoo.geometry.boxes import iou, sides
from zoo.media.exposure import brightened
from zoo.media.scenes import Shot
from zoo.runtime.ahead import ahead
from zoo.runtime.workers import in_parallel
from zoo.visibility import VISIBLE

KEY_SECONDS, KEY_FRAMES, KEY_PIXELS = 0.5, 16, 80_000_000  # a key frame is due after any of these
AHEAD = 6  # frames that are decoded in advance
SAME_BOX = 0.5  # intersection over union, from which a candidate is a head that is known
FADING = 0.6  # what is left of the finder's score for a head, at each key frame where it misses it
STEADY = 0.05  # in box widths: points that moved less among each other since the frame before need no vote


class Seed(BaseModel):
    """Where a head was in the frame before: all that a key frame takes over, so that a job can resume there."""

    box: tuple[float, float, float, float]
    roll: float
    score: float  # the finder's

    @classmethod
    def of(cls, head: Sighting) -> Self:
        return cls(box=head.box.tolist(), roll=head.roll, score=head.finder_score)

    def candidate(self) -> Candidate:
        return Candidate(np.array(self.box), self.roll, self.score)


class Followed(NamedTuple):
    shot: Shot
    heads: list[Sighting]
    seeds: list[Seed] | None = None  # of a key frame


class Picture:
    """A frame's pixels. Most frames are needed only in grey."""

    def __init__(self, shot: Shot) -> None:
        self.shot, self.grey = shot, shot.frame.grey()

    @cached_property
    def image(self) -> Image.Image:
        return brightened(self.shot.frame.image())


class Head(NamedTuple):
    sighting: Sighting
    template: Template | None  # of the frame where it was last read
    shift: np.ndarray = np.zeros(2)  # since then
    speed: np.ndarray = np.zeros(2)  # pixels a frame

    @classmethod
    def read_in(cls, picture: Picture, sighting: Sighting) -> Self:
        seen = sighting.points[sighting.scores >= VISIBLE]
        return cls(sighting, Template.of(picture.grey, seen, float(sides(sighting.box))))

    def carried_to(self, picture: Picture) -> "Head | None":
        """Moved with its pixels, unless they have changed in another way."""
        shift = self.template.shift(picture.grey, self.shift + self.speed) if self.template else None
        if shift is None:
            return None
        step, before = shift - self.shift, self.sighting
        moved = before._replace(box=(before.box.reshape(2, 2) + step).ravel(), points=before.points + step)
        return Head(moved, self.template, shift, step)


class Follower(NamedTuple):
    spotter: Spotter

    def __call__(self, shots: Iterable[Shot], seeds: Sequence[Seed] = ()) -> Iterator[Followed]:
        """Every frame's heads. From a key frame on, they depend only on its `seeds` and the frames that follow.

        Frames are held until the next key frame, since a head that is new there is traced back to where it came in.
        """
        held, heads = list[Followed](), list[Head]()
        for picture, following in pairwise(chain(ahead(map(Picture, shots), AHEAD), [None])):
            assert picture is not None
            shot = picture.shot
            if shot.cut:
                yield from held
                held, seeds = [], []
            if held and following and not following.shot.cut and not _is_due(held, shot):
                moved = self._step(heads, picture)
                if len(moved) == len(heads):
                    held.append(Followed(shot, [head.sighting for head in moved]))
                    heads = moved
                    continue
            seeds = [Seed.of(head.sighting) for head in heads] if held else seeds
            known, new = self._search(picture, seeds)
            self._trace_back(new, held)
            yield from held
            heads = known + new
            held = [Followed(shot, [head.sighting for head in heads], list(seeds))]
        yield from held

    def _search(self, picture: Picture, seeds: Sequence[Seed]) -> tuple[list[Head], list[Head]]:
        """The heads of `seeds` that are still there, and those that are new."""
        spotter, image = self.spotter, picture.image
        candidates = spotter.candidates(image)
        boxes, scores = np.reshape([one.box for one in candidates], (-1, 4)), [one.score for one in candidates]

        def follow(seed: Seed) -> Sighting:
            there = iou(np.array([seed.box]), boxes)[0] > SAME_BOX
            score = np.max(scores, where=there, initial=FADING * seed.score)
            return spotter.follow(image, seed.candidate()._replace(score=float(score)))

        known = spotter.distinct(list(in_parallel(follow, list(seeds))))
        taken = iou(boxes, np.reshape([one.box for one in known], (-1, 4))) > SAME_BOX
        others = [one for one, row in zip(candidates, taken, strict=True) if not row.any()]
        found = spotter.examine(image, others, known)
        heads = [Head.read_in(picture, one) for one in in_parallel(partial(spotter.settle, image), found)]
        is_known = [_is_among(one, known) for one in found]
        return (
            [head for head, old in zip(heads, is_known, strict=True) if old],
            [head for head, old in zip(heads, is_known, strict=True) if not old],
        )

    def _step(self, heads: list[Head], picture: Picture) -> list[Head]:
        """`heads` in a neighbouring frame, without those that are lost."""
        carried = [head.carried_to(picture) for head in heads]
        moved = [head for head in carried if head]
        if changed := [head.sighting for head, same in zip(heads, carried, strict=True) if not same]:
            moved += (Head.read_in(picture, one) for one in in_parallel(partial(self._read, picture.image), changed))
            kept = self.spotter.distinct([head.sighting for head in moved])
            moved = [head for head in moved if _is_among(head.sighting, kept)]
        return moved

    def _read(self, image: Image.Image, before: Sighting) -> Sighting:
        """Where it agrees with the frame before, that is its second view."""
        head = self.spotter.follow(image, Seed.of(before).candidate())
        telling = self.spotter.scheme.telling
        seen = head.scores[telling] >= VISIBLE
        moves = (head.points - before.points)[telling][seen]
        steady = np.array_equal(seen, before.scores[telling] >= VISIBLE) and seen.sum() > 1
        if steady and np.linalg.norm(moves - np.median(moves, 0), axis=1).max() < STEADY * sides(head.box):
            return head
        return self.spotter.settle(image, head) if head.score >= self.spotter.threshold else head

    def _trace_back(self, heads: list[Head], held: list[Followed]) -> None:
        """Add `heads` to the frames before theirs, until each is lost or turns out to be there already."""
        for earlier in reversed(held):
            if not heads:
                return
            heads = self._step(heads, Picture(earlier.shot))
            heads = [head for head in heads if self._is_another(head.sighting, earlier.heads)]
            earlier.heads.extend(head.sighting for head in heads)

    def _is_another(self, head: Sighting, others: list[Sighting]) -> bool:
        return len(self.spotter.distinct([*others, head])) > len(self.spotter.distinct(others))


def _is_due(held: list[Followed], shot: Shot) -> bool:
    most = min(KEY_FRAMES, KEY_PIXELS / math.prod(shot.frame.size))
    return shot.jump or len(held) >= most or shot.moment - held[0].shot.moment > KEY_SECONDS - 1e-3


def _is_among(head: Sighting, others: list[Sighting]) -> bool:
    return any(head is other for other in others)
