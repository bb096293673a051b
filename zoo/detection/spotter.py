"""Finding and reading heads in one: a finder proposes, and the reader of each upright view judges and corrects it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.backbones.vit_weights import PATCH
from zoo.detection.candidates import survivors
from zoo.detection.pyramid import smallest_head
from zoo.detection.sightings import Sighting, likeliest_roll, vote
from zoo.detection.tiles import Tile, tiles
from zoo.geometry.boxes import areas, boxes_at, centres, intersections, iou, sides
from zoo.geometry.crops import crop
from zoo.geometry.windows import Window, wrapped
from zoo.models.faces_scheme import CONTEXT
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


class Candidate(NamedTuple):
    box: np.ndarray
    roll: float = 0.0
    score: float = 1.0


class Spotter(NamedTuple):
    scan: Network  # `FacesNetwork.scan`, with its backbone
    read: Network  # `FacesNetwork.read`
    view_size: int
    threshold: float

    def __call__(self, image: Image.Image) -> list[Sighting]:
        """Every head, best first."""
        candidates = self.candidates(image)
        likely = sum(candidate.score >= LIKELY for candidate in candidates)
        seen = list(in_parallel(partial(self.follow, image), candidates[:likely]))
        if not any(one.score >= SURE for one in seen):
            seen += in_parallel(partial(self.follow, image), candidates[likely : likely + MAX_FAINT])
        seen = sorted((one for one in seen if one.score >= self.threshold), key=lambda one: -one.score)
        return list(compress(seen, survivors(_same_head(seen)))) if seen else []

    def candidates(self, image: Image.Image) -> list[Candidate]:
        """The finder's peaks, best first."""
        found = [
            candidate for peaks in in_parallel(partial(self._peaks, image), tiles(image.size)) for candidate in peaks
        ]
        found = sorted(found, key=lambda candidate: -candidate.score)[: 4 * MAX_CANDIDATES]
        boxes = np.reshape([candidate.box for candidate in found], (-1, 4))
        return list(compress(found, survivors(iou(boxes, boxes) > 0.4)))[:MAX_CANDIDATES]

    def follow(self, image: Image.Image, candidate: Candidate) -> Sighting:
        """Look at `candidate`, and again while the head turns out to be tilted or badly framed."""
        best = last = self.look(image, upright_view(candidate.box, candidate.roll))
        for _ in range(MAX_LOOKS - 1):
            if last.belief < HOPEFUL or _well_framed(last):
                break
            last = self.look(image, upright_view(last.box, last.roll))
            # A view that has drifted is of a neighbour.
            if np.abs(centres(last.box) - centres(candidate.box)).max() > 0.5 * max(
                sides(candidate.box), sides(last.box)
            ):
                break
            best = max(best, last, key=_merit)
        return best._replace(score=float(np.sqrt(candidate.score) * best.belief))

    def settle(self, image: Image.Image, sighting: Sighting) -> Sighting:
        """Unless its eyes and nose are clear, a wider view and a mirrored one have their say too."""
        (worse, better), nose = np.sort(sighting.scores[:2]), sighting.scores[2]
        clear = min(better, nose) > CLEAR and not CLEARLY_HIDDEN < worse < CLEAR
        if clear or sides(sighting.box) < smallest_head(*image.size):  # a blur is no clearer in another view
            return sighting
        view = upright_view(sighting.box, sighting.roll)
        views = [view._replace(side=WIDER * view.side), view._replace(mirrored=True)]
        return vote([sighting, *in_parallel(partial(self.look, image), views)])

    def look(self, image: Image.Image, window: Window) -> Sighting:
        return Sighting.of(self.read(window.cut(image, self.view_size)), window)

    def _peaks(self, image: Image.Image, tile: Tile) -> list[Candidate]:
        across, down = (PATCH * tile.patches).tolist()
        (scores,), offsets, (lengths,), rolls = self.scan(crop(image, tile.box, (across, down)))
        peaks, cell = [], tile.pitch / 2
        for y, x in np.argwhere((scores > FAINT) & (lengths * cell < tile.largest)).tolist():
            centre = tile.corner + cell * (np.array([x, y]) + 0.5 + offsets[:, y, x] * lengths[y, x])
            box = boxes_at(centre, np.array(cell * lengths[y, x]))
            if (box[2:] > 0).all() and (box[:2] < image.size).all():
                peaks.append(Candidate(box, likeliest_roll(rolls[:, y, x]), float(scores[y, x])))
        return peaks


def upright_view(box: np.ndarray, roll: float) -> Window:
    return Window.around(box, CONTEXT, roll if abs(roll) > UPRIGHT else 0)


def _well_framed(sighting: Sighting) -> bool:
    window, side = sighting.window, sides(sighting.box)
    return bool(
        abs(wrapped(sighting.roll - window.roll)) < TURNED
        and np.linalg.norm(centres(sighting.box) - window[:2]) < OFF_CENTRE * side
        and abs(np.log(side * CONTEXT / window.side)) < OFF_SIZE
    )


def _merit(sighting: Sighting) -> float:
    """How sure it is of the better eye and the nose, which every head has."""
    return sighting.belief * (sighting.scores[:2].max() + sighting.scores[2]) + 0.2 * _well_framed(sighting)


def _same_head(sightings: list[Sighting]) -> np.ndarray:
    """(N, N). Two heads that touch share much of their boxes, but not their eyes and noses."""
    boxes, points = np.array([one.box for one in sightings]), np.array([one.points[:3] for one in sightings])
    gaps = np.linalg.norm(points[:, None] - points, axis=-1) / np.maximum.outer(sides(boxes), sides(boxes))[..., None]
    nested = intersections(boxes, boxes) > 0.85 * np.minimum.outer(areas(boxes), areas(boxes))
    return nested | (iou(boxes, boxes) > 0.6) | (np.maximum(gaps[..., :2].min(-1), gaps[..., 2]) < 0.15)
