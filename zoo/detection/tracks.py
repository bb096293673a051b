"""Which head in a video frame is which head of the frames before."""

import numpy as np
from pydantic import BaseModel

from zoo.geometry.boxes import centres, sides

PATIENCE = 1.0  # seconds that a head may be hidden for and keep its id
FURTHEST = 1.0  # from where it was expected, in head widths


class Track(BaseModel):
    centre: tuple[float, float]
    side: float
    time: float
    speed: tuple[float, float] | None = None  # pixels a second


class Tracker(BaseModel):
    """Its whole state is JSON, so that a resumed job goes on with the same ids."""

    tracks: dict[int, Track] = {}
    started: int = 0

    def follow(self, boxes: np.ndarray, time: float) -> tuple[int, ...]:
        """The ids of `boxes` (N, 4). Heads are expected to keep moving, which tells apart two that cross."""
        self.tracks = {key: track for key, track in self.tracks.items() if time - track.time <= PATIENCE}
        places, sizes, pairs = centres(boxes), sides(boxes), []
        for key, track in self.tracks.items():
            expected = np.add(track.centre, np.multiply(track.speed or 0, time - track.time))
            costs = np.linalg.norm(places - expected, axis=1) / track.side + np.abs(np.log(sizes / track.side))
            pairs += [(cost + 0.2 * (time - track.time), key, row) for row, cost in enumerate(costs) if cost < FURTHEST]
        ids: dict[int, int] = {}
        for _, key, row in sorted(pairs):
            if row not in ids and key not in ids.values():
                ids[row] = key
        for row, (place, size) in enumerate(zip(places, sizes, strict=True)):
            speed = None
            if row not in ids:
                ids[row], self.started = self.started, self.started + 1
            elif time > (track := self.tracks[ids[row]]).time:
                speed = (place - track.centre) / (time - track.time)
                speed = speed if track.speed is None else 0.3 * speed + 0.7 * np.array(track.speed)
            self.tracks[ids[row]] = Track(centre=place, side=size, time=time, speed=speed)
        return tuple(ids[row] for row in range(len(boxes)))
