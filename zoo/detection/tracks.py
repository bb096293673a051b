"""Which head in a video frame is which head of the frames before, by where it is and how it looks."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from zoo.geometry.boxes import centres, sides

PATIENCE = 1.0  # seconds that a head may be hidden for and keep its id
MEMORY = 5.0  # likewise, if it comes back looking the same
FURTHEST = 1.0  # from where it was expected, in head widths
ALIKE, UNLIKE = 0.25, 0.8  # gaps between looks: under the first it costs nothing, and the second is another head
OTHER_KIND = 0.6  # what it costs, in head widths: a kind may be mistaken, but hardly with a jump or other looks
LEARNING = 0.3  # the share of a frame in a track's speed and looks
HABIT = 3.0  # seconds over which its usual looks change


class Track(BaseModel):
    centre: tuple[float, float]
    side: float
    time: float
    speed: tuple[float, float] | None = None  # pixels a second
    looks: list[float] | None = None
    usual: list[float] | None = None  # its looks over a longer time
    kind: str | None = None

    def cost(self, head: "Track") -> float:
        """Of going on with `head`, in head widths. Heads keep moving, which tells apart two that cross."""
        gone, speed, gap = head.time - self.time, self.speed or (0, 0), _gap(self.looks, head.looks)
        if gone <= PATIENCE:
            expected = [place + pace * gone for place, pace in zip(self.centre, speed, strict=True)]
            away = math.dist(head.centre, expected) / self.side
        elif gap is not None and gap < ALIKE:
            away = math.dist(head.centre, self.centre) / self.side / (1 + gone)
        else:
            return math.inf
        unlike = max(0.0, (gap or 0) - ALIKE) / (UNLIKE - ALIKE)
        return away + abs(math.log(head.side / self.side)) + unlike + OTHER_KIND * (self.kind not in (None, head.kind))

    def doubt(self, head: "Track") -> float:
        """What else decides between tracks that could both go on with `head`.

        A head that passes behind another seems to turn into it, too gradually for its latest looks to tell.
        """
        return 0.2 * (head.time - self.time) + (_gap(self.usual, head.looks) or 0)

    def then(self, head: "Track") -> "Track":
        if head.time > self.time:
            x, y = ((now - then) / (head.time - self.time) for now, then in zip(head.centre, self.centre, strict=True))
            x, y = _blended(self.speed, (x, y))
            head.speed = x, y
        head.usual = head.looks and _blended(self.usual, head.looks, min(LEARNING, (head.time - self.time) / HABIT))
        head.looks = head.looks and _blended(self.looks, head.looks)
        return head


class Tracker(BaseModel):
    """Its whole state is JSON, so that a resumed job goes on with the same ids."""

    tracks: dict[int, Track] = {}
    started: int = 0

    def follow(
        self, boxes: np.ndarray, time: float, looks: np.ndarray | None = None, kinds: np.ndarray | None = None
    ) -> tuple[int, ...]:
        """The ids of `boxes` (N, 4), which may come with their `looks` (N, L) and `kinds` (N,)."""
        self.tracks = {key: track for key, track in self.tracks.items() if time - track.time <= MEMORY}
        traits = ([None] * len(boxes) if values is None else values.tolist() for values in (looks, kinds))
        heads = [
            Track(centre=centre, side=side, time=time, looks=look, usual=look, kind=kind)
            for centre, side, look, kind in zip(centres(boxes).tolist(), sides(boxes).tolist(), *traits, strict=True)
        ]
        pairs = [
            (cost + track.doubt(head), key, row)
            for key, track in self.tracks.items()
            for row, head in enumerate(heads)
            if (cost := track.cost(head)) < FURTHEST
        ]
        ids: dict[int, int] = {}
        for _, key, row in sorted(pairs):
            if row not in ids and key not in ids.values():
                ids[row] = key
        for row, head in enumerate(heads):
            if row in ids:
                head = self.tracks[ids[row]].then(head)
            else:
                ids[row], self.started = self.started, self.started + 1
            self.tracks[ids[row]] = head
        return tuple(ids[row] for row in range(len(boxes)))

    def cut(self) -> None:
        """Every track ends."""
        self.tracks = {}


def _gap(looks: Sequence[float] | None, other: Sequence[float] | None) -> float | None:
    return math.dist(looks, other) / math.sqrt(len(looks)) if looks and other else None


def _blended(old: Sequence[float] | None, new: Sequence[float], share: float = LEARNING) -> list[float]:
    return [before + share * (now - before) for before, now in zip(old or new, new, strict=True)]
