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


class Track(BaseModel):
    centre: tuple[float, float]
    side: float
    time: float
    speed: tuple[float, float] | None = None  # pixels a second
    looks: list[float] | None = None
    kind: str | None = None

    def cost(self, head: "Track") -> float:
        """Of going on with `head`, in head widths. Heads keep moving, which tells apart two that cross."""
        gone, speed = head.time - self.time, self.speed or (0, 0)
        gap = math.dist(self.looks, head.looks) / math.sqrt(len(self.looks)) if self.looks and head.looks else None
        if gone <= PATIENCE:
            expected = [place + pace * gone for place, pace in zip(self.centre, speed, strict=True)]
            away = math.dist(head.centre, expected) / self.side
        elif gap is not None and gap < ALIKE:
            away = math.dist(head.centre, self.centre) / self.side / (1 + gone)
        else:
            return math.inf
        unlike = max(0.0, (gap or 0) - ALIKE) / (UNLIKE - ALIKE)
        return away + abs(math.log(head.side / self.side)) + unlike + OTHER_KIND * (self.kind not in (None, head.kind))

    def then(self, head: "Track") -> "Track":
        if head.time > self.time:
            x, y = ((now - then) / (head.time - self.time) for now, then in zip(head.centre, self.centre, strict=True))
            x, y = _blended(self.speed, (x, y))
            head.speed = x, y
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
            Track(centre=centre, side=side, time=time, looks=look, kind=kind)
            for centre, side, look, kind in zip(centres(boxes).tolist(), sides(boxes).tolist(), *traits, strict=True)
        ]
        pairs = [
            (cost + 0.2 * (time - track.time), key, row)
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


def _blended(old: Sequence[float] | None, new: Sequence[float]) -> list[float]:
    return [before + LEARNING * (now - before) for before, now in zip(old or new, new, strict=True)]
