"""What the labels are of: heads, which the base model frames, or something else, which its own points frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.detection.pyramid import smallest_head
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import SURE, Candidate, Spotter
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.fitting.labels import ON_HEAD, LabelledPhoto
from zoo.geometry.boxes import boxes_at, centres, iou, sides
from zoo.geometry.templates import Template
from zoo.geometry.windows import Window
from zoo.media.images import load_image
from zoo.runtime.workers import in_parallel
from zoo.visibility import VISIBLE

PROBES, SEARCHED = 8, 60  # photos that decide whether the labels are of heads, and that are searched for other heads
NEAR_HEAD, NECK = 1.8, 2.6  # half box widths from a head's centre, within which most points lie, and all of them
ON_HEADS = 0.4  # the share of their labels that must be on heads: corrections are often of those that were missed
PLAIN, PLAUSIBLE = 0.7, 0.25  # how sure the reader must be of a head by itself, and of one that the labels vouch for
GUESSES = (1.8, 3.0)  # a missed head's side, in extents of its points
COMPLETE = 0.8  # the share of the found heads that have labels, from which the others were removed on purpose
MARGIN = 1.12  # of a view, around the points that reach furthest

Seen = tuple[list[Sighting | None], list[Sighting]]  # the head under each face's points, if any, and the other heads


class Subject(NamedTuple):
    """One labelled head or body, in its photo's pixels."""

    box: np.ndarray  # (4,)
    roll: float
    points: np.ndarray  # (K, 2), NaN where not placed
    visible: np.ndarray  # (K,): 1, 0, or NaN where not known
    missed: bool = True  # by the base's finder
    view: Window | None = None  # in which the base read it, without the context

    @property
    def reach(self) -> np.ndarray:
        """(K,): how far each point is from the middle of the upright box, with 1 at its edge."""
        return np.abs(Window.around(self.box, 1, self.roll).to_view(self.points)).max(1)


class Scene(NamedTuple):
    photo: LabelledPhoto
    subjects: list[Subject]
    unlabelled: list[Sighting]  # what else the base finds there
    removed: list[Sighting]  # those of them that are taken to be mistakes


def head_scenes(photos: Sequence[LabelledPhoto], spotter: Spotter, corrects: bool) -> list[Scene] | None:
    """Each photo's heads, or None if the labels are not on heads that `spotter` knows.

    Unless the fit `corrects` the finder, no head counts as missed or removed.
    """
    probes = evenly([index for index, photo in enumerate(photos) if photo.faces], PROBES)
    probed = dict(zip(probes, in_parallel(lambda index: _search(photos[index], spotter), probes), strict=True))
    if np.mean([head is not None for heads, _ in probed.values() for head in heads]) < ON_HEADS:
        return None

    def look(index: int) -> Seen:
        photo = photos[index]
        is_searched = index < SEARCHED * corrects or not photo.head_boxes
        seen = probed.get(index) or _search(photo, spotter, is_searched)
        heads, others = _with_guesses(photo, seen, spotter) if any(head is None for head in seen[0]) else seen
        return [head and head._replace(embedding=np.empty(0)) for head in heads], others  # 200 KB each

    scenes = _framed(photos, list(in_parallel(look, range(len(photos)))), spotter)
    return scenes if corrects else list(map(_uncorrected, scenes))


def body_scenes(photos: Sequence[LabelledPhoto], template: Template) -> list[Scene]:
    scenes = []
    for photo in photos:
        size, subjects = load_image(photo.source).size, []
        _check_within(photo, size)
        for face in photo.faces:
            side = max(float(sides(face.boxes[0])), 0 if photo.head_boxes else min(size) / 6)
            subjects.append(_subject(face, *template.frame(face.points[0], np.ones(len(face.names)), side)))
        scenes.append(Scene(photo, subjects, [], []))
    return scenes


def context_for(subjects: Sequence[Subject], least: float) -> float:
    """The box widths across a view that holds each point of nearly every subject."""
    reach = np.nanquantile([subject.reach for subject in subjects], 0.9, axis=0).max()
    return least if reach < 0.95 * least else round(float(MARGIN * min(reach, NECK)), 2)


def evenly(items: Sequence[int], count: int) -> list[int]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, min(count, len(items))).astype(int))]


def _search(photo: LabelledPhoto, spotter: Spotter, everywhere: bool = True) -> Seen:
    """Heads that the finder finds, or that are plain to see in the labels' own boxes. Those that it missed score 0."""
    image = photo.image()
    _check_within(photo, image.size)
    found = spotter(image) if everywhere else []
    heads = _matched(photo.faces, found)
    for row, face in enumerate(photo.faces if photo.head_boxes else ()):
        if heads[row] is None:
            head = spotter.follow(image, Candidate(face.boxes[0]))
            if _misfit(face.points[0], head) < np.inf and _plainness(head, spotter) > PLAIN * everywhere:
                heads[row] = head._replace(score=0.0 if everywhere else 1.0)
    return heads, _others(found, heads)


def _plainness(head: Sighting, spotter: Spotter) -> float:
    """The reader believes in a head wherever it is shown a whole small animal, but is then unsure of its points."""
    return head.belief * spotter.scheme.sureness(head.scores)


def _with_guesses(photo: LabelledPhoto, seen: Seen, spotter: Spotter) -> Seen:
    """Once the labels are known to be of heads, the reader frames the missed ones, wherever it can."""
    image, heads = photo.image(), list(seen[0])
    for row, points in enumerate(photo.faces.points):
        low, high = np.nanmin(points, 0), np.nanmax(points, 0)
        for scale in GUESSES if heads[row] is None else ():
            box = boxes_at((low + high) / 2, np.maximum(smallest_head(*image.size), scale * (high - low).max()))
            head = spotter.follow(image, Candidate(box))
            if head.belief > PLAUSIBLE and _misfit(points, head) < np.inf:
                heads[row] = head._replace(score=0.0)
                break
    return heads, _others(seen[1], heads)


def _others(found: list[Sighting], labelled: list[Sighting | None]) -> list[Sighting]:
    boxes = np.reshape([head.box for head in labelled if head], (-1, 4))
    return [head for head in found if not (iou(head.box[None], boxes) > 0.5).any()]


def _check_within(photo: LabelledPhoto, size: tuple[int, int]) -> None:
    outside = (np.abs(photo.faces.points / size - 0.5) > 1).any((0, 2))
    if outside.any():
        name = photo.faces.names[outside.argmax()]
        raise InputError(f"{photo.name}: {name} lies far outside the {size[0]}×{size[1]} image")


def _misfit(points: np.ndarray, head: Sighting) -> float:
    """How far `points` (K, 2) lie from the middle of `head`, and infinitely far if they are not on it."""
    reach = np.abs(Window.around(head.box, 1, head.roll).to_view(points[np.isfinite(points[:, 0])])).max(1)
    holds = reach.min() < ON_HEAD and np.median(reach) < NEAR_HEAD and np.quantile(reach, 0.9, method="higher") < NECK
    return float(reach.mean()) if holds or (len(reach) == 1 and reach[0] < NEAR_HEAD) else np.inf


def _matched(faces: Faces, found: list[Sighting]) -> list[Sighting | None]:
    heads: list[Sighting | None] = [None] * len(faces)
    misfits = np.reshape([[_misfit(points, head) for head in found] for points in faces.points], (-1, len(found) or 1))
    while misfits.size and np.isfinite(misfits.min()):
        row, column = np.unravel_index(misfits.argmin(), misfits.shape)
        heads[row], misfits[row], misfits[:, column] = found[column], np.inf, np.inf
    return heads


def _framed(photos: Sequence[LabelledPhoto], seen: list[Seen], spotter: Spotter) -> list[Scene]:
    """A head that the reader does not see either is framed as the others are, by its points."""
    pairs = [
        (head, points)
        for photo, (heads, _) in zip(photos, seen, strict=True)
        for head, points in zip(heads, photo.faces.points, strict=True)
        if head
    ]
    layouts = np.array([Window.around(head.box, 1, head.roll).to_view(points) for head, points in pairs])
    spread = np.ma.median(np.ma.masked_invalid(layouts).std(1).max(1))
    side = float(np.median([sides(head.box) for head, _ in pairs]))
    others = sum(len(others) for photo, (_, others) in zip(photos, seen, strict=True) if photo.faces)
    complete, scenes = len(pairs) >= COMPLETE * (len(pairs) + others), []
    for photo, (heads, unlabelled) in zip(photos, seen, strict=True):
        subjects = []
        for head, face in zip(heads, photo.faces, strict=True):
            own = np.nanstd(face.points[0], 0).max()
            guess = boxes_at(np.nanmean(face.points[0], 0), np.array(2 * own / spread if own * spread else side))
            box = head.box if head else face.boxes[0] if photo.head_boxes else guess
            subject = _subject(face, box, head.roll if head else 0.0, not head or head.score < spotter.threshold)
            view = head and head.window._replace(side=head.window.side / spotter.scheme.context)
            subjects.append(subject._replace(view=view))
        removed = [head for head in unlabelled if not subjects or (complete and head.score < SURE + 0.1)]
        scenes.append(Scene(photo, subjects, unlabelled, removed))
    return scenes


def _uncorrected(scene: Scene) -> Scene:
    return scene._replace(subjects=[subject._replace(missed=False) for subject in scene.subjects], removed=[])


def _subject(face: Faces, box: np.ndarray, roll: float, missed: bool = True) -> Subject:
    scores = face.scores[0]
    square = boxes_at(centres(box), sides(box))
    return Subject(square, roll, face.points[0], np.where(scores > 0, scores >= VISIBLE, np.nan), missed)
