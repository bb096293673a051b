"""Each set's labels in one scheme: eleven points, each of them labelled or not, and seen, hidden or unknown."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from tqdm.auto import tqdm

from trainers.faces.recipe import FacesSource
from trainers.sampling import shuffled
from zoo.detection.sightings import Sighting
from zoo.errors import InputError
from zoo.formats.imagefolder import METADATA, Row, read_rows
from zoo.geometry.boxes import sides
from zoo.geometry.windows import Window
from zoo.media.exposure import brightened
from zoo.media.images import load_image
from zoo.media.listing import find_images
from zoo.models.faces_scheme import NAMES

EYES, NOSE, MOUTH, CORNERS = [0, 1], 2, 3, [5, 6]
EITHER_EYE = "eye"  # the anchor of a set that does not say which eye it is
# The eyes' gap over their distance from the mouth: under the first the far eye is hidden, and over the second seen.
PROFILE, BOTH_SEEN = 0.3, 0.5
LEVEL = 0.15  # of a box; eyes that are nearer to each other do not tell the roll


class Head(NamedTuple):
    box: np.ndarray  # (4,)
    points: np.ndarray  # (11, 2), NaN where not labelled
    visible: np.ndarray  # (11,): 1, 0, or NaN where not known
    kind: str
    roll: float = 0.0
    species: str = ""
    eye: np.ndarray = np.full(2, np.nan)  # one of the two
    dense: np.ndarray = np.empty((0, 2))  # the set's own points, for the embedding
    lesson: Sighting | None = None  # what a teacher made of it


class Photo(NamedTuple):
    path: Path
    digest: str
    size: tuple[int, int]
    heads: tuple[Head, ...] = ()
    complete: bool = False
    kept: Image.Image | None = None  # its pixels, where they are in memory
    scale: float = 1.0  # of those, to the coordinates of its labels

    @classmethod
    def read(cls, path: Path) -> Self:
        size = load_image(path).size
        return cls(path, hashlib.sha256(path.read_bytes()).hexdigest(), size)

    def image(self) -> Image.Image:
        return self.kept or load_image(self.path)

    def reduced(self, scale: float) -> Self:
        """With its pixels in memory, at `scale`."""
        width, height = (max(1, int(side * scale)) for side in self.size)
        covered = (0, 0, min(width / scale, self.size[0]), min(height / scale, self.size[1]))
        kept = brightened(self.image()).resize((width, height), Image.Resampling.BILINEAR, covered)
        return self._replace(kept=kept, scale=scale)

    def cut(self, window: Window, size: int) -> np.ndarray:
        """What `window` shows: uint8 (size, size, 3)."""
        if self.kept is None:
            return window.cut(brightened(self.image()), size)
        x, y = ((place + 0.5) * self.scale - 0.5 for place in window[:2])
        return window._replace(x=x, y=y, side=window.side * self.scale).cut(self.kept, size)


class Split(NamedTuple):
    source: FacesSource
    training: list[Photo]
    held_back: list[Photo]


def read_split(source: FacesSource, root: Path | None) -> Split:
    """The last photos are held back, so in a folder sorted by species or site, they are of others than the rest."""
    folder, rows = existing_folder(source.path, root), defaultdict[Path, list[Row]](list)
    if source.empty:
        rows.update({path: [] for path in find_images(folder)})
    else:
        for row in read_rows(folder):
            rows[Path(row.file_name)].append(row)
    if not rows:
        raise InputError(f"{folder}: holds no images")

    def photos(paths: list[Path], share: float) -> list[Photo]:
        chosen = shuffled(paths)[: source.limit and max(1, round(share * source.limit))]
        return [
            Photo.read(path)._replace(
                heads=tuple(_head(row, source) for row in rows[path]), complete=source.complete or source.empty
            )
            for path in tqdm(chosen, desc=source.path, unit="image", leave=False, mininterval=1)
        ]

    paths, end = list(rows), len(rows) - int(len(rows) * source.held_back)
    return Split(source, photos(paths[:end], 1), photos(paths[end:], 1 if source.empty else source.held_back))


def existing_folder(path: str, root: Path | None) -> Path:
    if not (folder := (root or Path()) / path).is_dir():
        raise InputError(f"{folder}: no such folder")
    return folder


def eye_line(points: np.ndarray, visible: np.ndarray, box: np.ndarray) -> float | None:
    """The roll in degrees, where both eyes tell it."""
    across = points[1] - points[0]
    if (visible[EYES] == 1).all() and np.linalg.norm(across) > LEVEL * sides(box):
        return float(np.degrees(np.arctan2(across[1], across[0])))
    return None


def _head(row: Row, source: FacesSource) -> Head:
    if row.box is None:
        raise InputError(f"{row.file_name}: its row in {METADATA} needs a box")
    given = {source.renamed.get(name, name): point for name, point in zip(row.names, row.named(row.names), strict=True)}
    dense, box = row.numbered(), np.array(row.box)
    for name, index in source.points.items():
        if name not in NAMES or not 0 <= index < len(dense):
            raise InputError(f"{row.file_name}: has no point {index}, or {name} is none of {', '.join(NAMES)}")
        given[name] = dense[index]
    points = np.array([given.get(name, (np.nan, np.nan)) for name in NAMES])
    visible = np.where(np.isnan(points[:, 0]) | (EITHER_EYE in given), np.nan, 1.0)
    if "hidden" not in row.model_fields_set:
        visible[EYES] *= _eyes_seen(points)
    visible[[NAMES.index(name) for name in row.hidden or () if name in NAMES]] = 0
    for eye, corner in zip(EYES, CORNERS, strict=True):  # a mouth's corner goes out of sight with the eye above it
        visible[corner] = visible[corner] if visible[eye] == 1 else visible[eye]
    # Seen from the side, a head is taken to be as upright as its photo.
    roll, eye_point = eye_line(points, visible, box) or 0.0, given.get(EITHER_EYE, np.full(2, np.nan))
    return Head(box, points, visible, source.kind, roll, row.species or source.species, eye_point, dense)


def _eyes_seen(points: np.ndarray) -> np.ndarray:
    """For sets that label an eye even behind the head: (2,), each 1, 0 or NaN."""
    between, seen = points[EYES].mean(0), np.ones(2)
    gap = np.linalg.norm(points[1] - points[0]) / np.linalg.norm(points[MOUTH] - between)
    if gap < BOTH_SEEN and np.isfinite(points[NOSE, 0]):
        far = int(points[NOSE, 0] > (between[0] + points[MOUTH, 0]) / 2)
        seen[far] = 0 if gap < PROFILE else np.nan
    return seen
