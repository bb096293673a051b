"""Labels that a model makes for its successor: only what it finds again in mirrored, scaled and turned views."""

import hashlib
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from trainers.faces.features import FeatureCache, with_progress
from trainers.faces.labels import CORNERS, EYES, NOSE, Head, Photo, existing_folder, eye_line
from trainers.faces.pictures import Layer, Picture
from trainers.faces.plans import VIEW, View, seeded
from trainers.faces.recipe import UnlabelledSource
from trainers.sampling import from_each_folder
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Candidate, upright_view
from zoo.faces import KINDS
from zoo.files import atomic
from zoo.geometry.boxes import centres, iou, sides
from zoo.geometry.windows import Window
from zoo.media.exposure import brightened
from zoo.media.images import load_image
from zoo.media.listing import find_images
from zoo.pipeline.faces import FacesPipeline

MOST_HEADS, MOST_MISTAKES = 3, 2  # in a photo
LIKELY = 0.22  # the finder's least score; lower than in use, since the hard heads teach most
SURE, SEEN, UNSEEN = 0.7, 0.6, 0.3  # that there is a head; that a point is visible, and that it is not
FOUND = 0.35  # the least score of a point, in every view


class Labeller:
    def __init__(self, model: FacesPipeline, cache: FeatureCache, agreement: float) -> None:
        self.model, self.name, self.cache, self.agreement = model, model.fingerprint(), cache, agreement

    def label(self, source: UnlabelledSource, root: Path | None) -> tuple[list[Photo], list[View]]:
        """The photos in which a head is sure, and the views in which it was checked, which are cached already."""
        paths = from_each_folder(find_images(existing_folder(source.path, root)))[: source.limit]
        results = with_progress(partial(self._label, source), paths, source.path)
        found = [result for result in results if result[1]]
        return [photo for photo, _ in found], [view for _, views in found for view in views]

    def mistakes(self, empty: list[Photo]) -> Iterator[View]:
        """Views of what the finder takes for heads in photos that hold none."""
        for photo, candidates in zip(empty, with_progress(self._candidates, empty, "Mistakes"), strict=True):
            for box, roll, _ in candidates[:MOST_MISTAKES]:
                yield View(Picture(VIEW, (Layer(photo, upright_view(box, roll), 0, 0, VIEW),)), None)

    def _label(self, source: UnlabelledSource, path: Path) -> tuple[Photo, list[View]]:
        photo, heads, pictures = Photo.read(path), list[Head](), list[list[Picture]]()
        for candidate in self._candidates(photo)[:MOST_HEADS]:
            known = np.reshape([head.box for head in heads], (-1, 4))
            if candidate.score >= LIKELY and iou(candidate.box[None], known).max(initial=0) < 0.3:
                checked, sightings = self._views(photo, candidate, seeded(photo, len(heads)))
                if head := consensus(sightings, self.agreement):
                    heads.append(head._replace(species=path.parent.name))
                    pictures.append(checked)
        # A folder's name speaks of its photos' subjects, not of their riders.
        kind = next((kind for kind, folders in source.kinds.items() if path.parent.name in folders), source.kind)
        if heads and kind and path.parent.name not in source.mixed:
            largest = max(heads, key=lambda head: sides(head.box))
            heads = [head._replace(kind=kind) if head is largest or head.kind != "person" else head for head in heads]
        heads = list(map(_without_what_it_lacks, heads))
        views = [View(picture, head) for head, its in zip(heads, pictures, strict=True) for picture in its]
        return photo._replace(heads=tuple(heads)), views

    def _views(
        self, photo: Photo, candidate: Candidate, rng: np.random.Generator
    ) -> tuple[list[Picture], list[Sighting]]:
        """A plain view; then, unless it shows no head, a mirrored one and a turned one, at other scales."""
        pictures, sightings = list[Picture](), list[Sighting]()

        def look(window: Window, weather: int | None) -> Sighting:
            pictures.append(Picture(VIEW, (Layer(photo, window, 0, 0, VIEW),), weather))
            sightings.append(Sighting.of(self.model.decode("read", self.cache.features(pictures[-1])), window))
            return sightings[-1]

        first = look(upright_view(candidate.box, candidate.roll), None)
        if first.belief >= 0.5:
            plain, zoom = upright_view(first.box, first.roll), rng.choice([-1, 1]) * rng.uniform(0.05, 0.25)
            for mirrored, scale, turn in (
                (True, zoom, rng.normal(0, 8)),
                (rng.random() < 0.5, -zoom, rng.normal(0, 25)),
            ):
                x, y = rng.normal(plain[:2], 0.04 * plain.side)
                look(Window(x, y, plain.side * np.exp(scale), plain.roll + turn, mirrored), int(rng.integers(2**31)))
        return pictures, sightings

    def _candidates(self, photo: Photo) -> list[Candidate]:
        path = (
            self.cache.folder / "candidates" / f"{hashlib.sha256((self.name + photo.digest).encode()).hexdigest()}.json"
        )
        if not path.exists():
            found = self.model.spotter.candidates(brightened(load_image(photo.path)))
            with atomic(path) as draft:
                draft.write_text(json.dumps([(box.tolist(), roll, score) for box, roll, score in found]))
        return [Candidate(np.array(box), roll, score) for box, roll, score in json.loads(path.read_text())]


def consensus(sightings: list[Sighting], agreement: float) -> Head | None:
    """What several views of one head agree on. A point that moves by over `agreement` box widths stays unlabelled."""
    boxes = np.array([sighting.box for sighting in sightings])
    box = boxes.mean(0)
    belief, drift = np.mean([one.belief for one in sightings]), np.abs(centres(boxes) - centres(box)).max() / sides(box)
    if len(sightings) < 2 or belief < SURE or drift > 0.15:
        return None
    points, scores, chances = (
        np.array([getattr(one, field) for one in sightings]) for field in ("points", "scores", "visible")
    )
    mean = points.mean(0)
    steady = (np.linalg.norm(points - mean, axis=-1).max(0) < agreement * sides(box)) & (scores.min(0) > FOUND)
    steady[NOSE + 1 :] &= steady[NOSE] & steady[EYES].any()  # without those, a steady ear is as often a tusk or a horn
    visible = np.where(steady & (chances.min(0) > SEEN), 1.0, np.nan)
    for eye, corner in zip(EYES, CORNERS, strict=True):
        if chances[:, eye].max() < UNSEEN and visible[1 - eye] == 1:
            visible[[eye, corner]] = 0
    mean[~steady] = np.nan
    kind = KINDS[np.mean([sighting.kinds for sighting in sightings], 0).argmax()]
    return Head(box, mean, visible, kind, eye_line(mean, visible, box) or 0.0)


def _without_what_it_lacks(head: Head) -> Head:
    """People and mammals were taught more; on the rest, the model's other points are guesses."""
    kept = np.full(len(head.points), head.kind in ("person", "mammal"))
    kept[[*EYES, NOSE]] = True
    return head._replace(
        points=np.where(kept[:, None], head.points, np.nan), visible=np.where(kept, head.visible, np.nan)
    )
