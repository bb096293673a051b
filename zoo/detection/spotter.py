"""Finding and reading heads in one: a finder proposes, and the reader of each upright view judges and corrects it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.detection.candidates import survivors
from zoo.detection.pyramid import smallest_head
from zoo.detection.sightings import Sighting, likeliest_roll, vote
from zoo.detection.tiles import TILES, Tile, Tiling
from zoo.geometry.boxes import areas, centres, intersections, iou, sides, squares
from zoo.geometry.windows import Window, wrapped
from zoo.models.faces_scheme import CONTEXT, FACE, Scheme
from zoo.runtime.workers import in_parallel

Network = Callable[[np.ndarray], Sequence[np.ndarray]]  # a picture (H, W, 3) → its results

FAINT, LIKELY = 0.1, 0.3  # the finder's scores
SURE = 0.7  # a head's score; where none is so sure, faint candidates get a look too
MAX_CANDIDATES, MAX_FAINT = 300, 2
UPRIGHT, TURNED = 25, 40  # degrees of roll: under the first a view is not turned, and over the second it is cut again
OFF_CENTRE, OFF_SIZE = 0.16, 0.3  # in box widths, and as a logarithm: a view that is framed worse is cut again
HOPEFUL = 0.15  # the reader's belief in a head, under which another look is wasted
MAX_LOOKS = 3
CLEAR, CLEARLY_HIDDEN = 0.85, 0.1  # scores; an eye or a nose between them is put to a vote
WIDER = 1.2
POSSIBLE, GROWN, OUTWARDS = 0.04, 1.08, 1.3  # a belief, and a box's growth, that earn a look at one so much larger
WHOLE, LARGER = 0.25, 1.45  # the power with which size counts; a candidate so much larger than a head is not that one
SUPPORT = 0.25  # the power with which the finder's score and a face's points count in a head's score


class Candidate(NamedTuple):
    box: np.ndarray
    roll: float = 0.0
    score: float = 1.0


class Spotter(NamedTuple):
    scan: Network  # `SpottingNetwork.scan`, with what gives it features
    read: Network  # likewise, its `results`
    view_size: int
    threshold: float
    scheme: Scheme = FACE
    tiling: Tiling = TILES
    small_reader: bool = False  # whose views cost little and are the noisier, so that it gets more of them

    def __call__(self, image: Image.Image) -> list[Sighting]:
        """Every head, best first."""
        return self.examine(image, self.candidates(image))

    def examine(
        self, image: Image.Image, candidates: list[Candidate], known: Sequence[Sighting] = ()
    ) -> list[Sighting]:
        """The heads among those that are `known`, and among `candidates`, which come best first."""
        likely, seen = sum(candidate.score >= LIKELY for candidate in candidates), list(known)
        follow = partial(self._follow_outwards if self.small_reader else self.follow, image)
        for some in _in_rounds(candidates[:likely]) if self.tiling.repeats else [candidates[:likely]]:
            seen += in_parallel(follow, _beside(seen, some))
        if not any(one.score >= SURE for one in seen):
            seen += in_parallel(follow, candidates[likely : likely + MAX_FAINT])
        return self.distinct(seen)

    def distinct(self, seen: list[Sighting]) -> list[Sighting]:
        """Those that score enough, each head once, best first."""
        seen = sorted((one for one in seen if one.score >= self.threshold), key=self._rank, reverse=True)
        return list(compress(seen, survivors(self._same_head(seen)))) if len(seen) > 1 else seen

    def candidates(self, image: Image.Image) -> list[Candidate]:
        """The finder's peaks, best first."""
        peaks = in_parallel(partial(self._peaks, image), self.tiling.tiles(image.size))
        found = sorted(chain.from_iterable(peaks), key=lambda candidate: -candidate.score)[: 4 * MAX_CANDIDATES]
        boxes = np.reshape([candidate.box for candidate in found], (-1, 4))
        return list(compress(found, survivors(iou(boxes, boxes) > 0.4)))[:MAX_CANDIDATES]

    def follow(self, image: Image.Image, candidate: Candidate) -> Sighting:
        """Look at `candidate`, and again while the head turns out to be tilted or badly framed."""
        best = last = self.look(image, self.view(candidate.box, candidate.roll))
        for _ in range(MAX_LOOKS - 1):
            if last.belief < HOPEFUL or self._well_framed(last):
                break
            last = self.look(image, self.view(last.box, last.roll))
            # A view that has drifted is of a neighbour.
            if np.abs(centres(last.box) - centres(candidate.box)).max() > 0.5 * max(
                sides(candidate.box), sides(last.box)
            ):
                break
            best = max(best, last, key=self._merit)
        # The finder doubts a head that fills its picture, and the reader's belief tells objects better.
        support = candidate.score * (self.scheme.sureness(best.scores) if self.scheme.is_face else 1)
        return best._replace(score=float(support**SUPPORT * best.belief), finder_score=candidate.score)

    def settle(self, image: Image.Image, sighting: Sighting, always: bool = False) -> Sighting:
        """If its points are in doubt, a wider view and a mirrored or nearer one have their say too.

        With `always`, it is first read again, exactly upright and centred; and even a clear head gets a second view.
        """
        if sides(sighting.box) < smallest_head(*image.size):  # a blur stays a blur
            return sighting
        view = self.view(sighting.box, sighting.roll)
        if always:
            view = view._replace(roll=sighting.roll)
            kept = {key: getattr(sighting, key) for key in ("box", "belief", "score", "finder_score")}
            sighting = self.look(image, view)._replace(**kept)
        if (clear := self._clear(sighting)) and not always:
            return sighting
        other = view._replace(mirrored=True) if self.scheme.symmetric else view._replace(side=view.side / WIDER**0.5)
        views = [other] if clear else [view._replace(side=WIDER * view.side), other]
        return vote([sighting, *in_parallel(partial(self.look, image), views)])

    def look(self, image: Image.Image, window: Window) -> Sighting:
        return Sighting.of(self.read(self.tiling.view(image, window, self.view_size)), window, self.scheme)

    def view(self, box: np.ndarray, roll: float) -> Window:
        return upright_view(box, roll, self.scheme.context)

    def _follow_outwards(self, image: Image.Image, candidate: Candidate) -> Sighting:
        """A small finder often boxes part of a head, and its reader corrects only some of that."""
        first = self.follow(image, candidate)
        grew = sides(first.box) * self.scheme.context > GROWN * first.window.side
        if candidate.score < LIKELY or first.belief < POSSIBLE or (first.belief >= SURE and not grew):
            return first
        wider = self.follow(image, Candidate(squares(first.box, OUTWARDS), first.roll, candidate.score))
        return max(first, wider, key=self._rank)

    def _rank(self, sighting: Sighting) -> float:
        """Among a pyramid's sightings of one head, the larger is more often the whole of it."""
        return sighting.score * sides(sighting.box) ** (WHOLE * self.tiling.repeats)

    def _peaks(self, image: Image.Image, tile: Tile) -> list[Candidate]:
        (scores,), offsets, (lengths,), rolls = self.scan(self.tiling.cut(image, tile))
        peaks, cell, (left, top) = [], tile.pitch / 2, tile.corner.tolist()
        for row, column in np.argwhere((scores > FAINT) & (lengths * cell < tile.largest)).tolist():
            across, down = (offsets[:, row, column] * lengths[row, column]).tolist()
            x, y = left + cell * (column + 0.5 + across), top + cell * (row + 0.5 + down)
            half = cell * float(lengths[row, column]) / 2
            if -half < x < image.width + half and -half < y < image.height + half:
                box = np.array([x - half, y - half, x + half, y + half])
                peaks.append(Candidate(box, likeliest_roll(rolls[:, row, column]), float(scores[row, column])))
        return peaks

    def _well_framed(self, sighting: Sighting) -> bool:
        window, (x0, y0, x1, y1) = sighting.window, sighting.box.tolist()
        side = max(x1 - x0, y1 - y0)
        return (
            abs(wrapped(sighting.roll - window.roll)) < TURNED
            and math.dist(((x0 + x1) / 2, (y0 + y1) / 2), window[:2]) < OFF_CENTRE * side
            and abs(math.log(side * self.scheme.context / window.side)) < OFF_SIZE
        )

    def _clear(self, sighting: Sighting) -> bool:
        scores = sighting.scores[self.scheme.telling]
        seen = min(scores[:2].max(), scores[2]) if self.scheme.is_face else scores.max()
        return bool(seen > CLEAR and not ((scores > CLEARLY_HIDDEN) & (scores < CLEAR)).any())

    def _merit(self, sighting: Sighting) -> float:
        return sighting.belief * self.scheme.sureness(sighting.scores) + 0.1 * self._well_framed(sighting)

    def _same_head(self, sightings: list[Sighting]) -> np.ndarray:
        """(N, N). Two heads that touch share much of their boxes, but not their points."""
        boxes, points = np.array([one.box for one in sightings]), np.array([one.points for one in sightings])
        gaps = np.linalg.norm(points[:, None] - points, axis=-1)
        gap = np.maximum(gaps[..., :2].min(-1), gaps[..., 2]) if self.scheme.is_face else np.median(gaps, -1)
        near = gap < 0.15 * np.maximum.outer(sides(boxes), sides(boxes))
        return _nested(boxes, boxes) | (iou(boxes, boxes) > 0.6) | near


def _nested(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) → whether one of each pair lies within the other (N, M)."""
    return intersections(a, b) > 0.85 * np.minimum.outer(areas(a), areas(b))


def _in_rounds(candidates: list[Candidate]) -> list[list[Candidate]]:
    """Those that may be a better one at another size come second, and then seldom need a look."""
    if len(candidates) < 2:
        return [candidates]
    boxes = np.array([candidate.box for candidate in candidates])
    first = survivors(_nested(boxes, boxes))
    return [list(compress(candidates, first)), list(compress(candidates, ~first))]


def _beside(seen: list[Sighting], candidates: list[Candidate]) -> list[Candidate]:
    """Those of `candidates` that are not a head that is sure already."""
    sure = np.array([one.box for one in seen if one.score >= SURE])
    if not len(sure) or not candidates:
        return candidates
    boxes = np.array([one.box for one in candidates])
    nested = _nested(boxes, sure) & (sides(boxes)[:, None] < LARGER * sides(sure))
    return [one for one, row in zip(candidates, nested, strict=True) if not row.any()]


def upright_view(box: np.ndarray, roll: float, context: float = CONTEXT) -> Window:
    return Window.around(box, context, roll if abs(roll) > UPRIGHT else 0)
