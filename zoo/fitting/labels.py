"""Labels as `fit` takes them: from files or from pairs, in one scheme of points."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from zoo.detection.search import HeadFinder
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.reading import is_ours, read_records
from zoo.formats.records import with_images
from zoo.geometry.boxes import to_crop
from zoo.media.exposure import brightened
from zoo.media.images import ImageInput, describe, load_image
from zoo.models.faces_scheme import NAMES
from zoo.visibility import VISIBLE

Source = str | PathLike[str] | tuple[ImageInput, Faces]

MAX_POINTS = 1000
FEW_EMPTY = 0.5  # photos without labels for each with some; more than that have just not been labelled yet
ON_HEAD = 1.25  # half box widths from its centre
MOST = 0.7  # of a face's points


class LabelledPhoto(NamedTuple):
    name: str  # for messages
    source: ImageInput  # a file is decoded again whenever it is needed, since there may be thousands
    faces: Faces
    head_boxes: bool = True  # other tools' boxes are missing, tight, or around whole bodies

    def image(self) -> Image.Image:
        return brightened(load_image(self.source))


def read_labelled(labelled: str | PathLike[str] | Iterable[Source]) -> tuple[list[str], list[LabelledPhoto]]:
    """The points' names, and each photo with its faces in that scheme, each with a point placed.

    Points are matched up by name, so the photos may differ in which they label and in what order.
    """
    sources = [labelled] if isinstance(labelled, str | PathLike) else labelled
    photos = [photo for index, source in enumerate(sources) for photo in _photos(source, index)]
    listed, placed, shown = dict[str, None](), set[str](), set[str]()
    for faces in (photo.faces for photo in photos if photo.faces):
        known = np.isfinite(faces.points).all(-1) & (faces.scores > 0)
        listed |= dict.fromkeys(faces.names)
        placed.update(faces.names[index] for index in np.nonzero(known)[1])
        shown.update(faces.names[index] for index in np.nonzero(known & (faces.scores >= VISIBLE))[1])
    # Labels that began as faces-large's results list all of its points, also those that no face shows.
    names = [name for name in listed if name in shown or name not in NAMES]
    if not 0 < len(names) <= MAX_POINTS:
        raise InputError(f"fitting needs 1 to {MAX_POINTS:,} labelled points on a face, got {len(names):,}")
    if missing := [name for name in names if name not in placed]:
        raise InputError(f"no face has {', '.join(missing)} labelled; label it or leave it out")
    renamed = [photo._replace(faces=_in_scheme(photo.faces, names)) for photo in photos]
    kept = [photo for photo in renamed if photo.faces]
    empty = [photo for photo, given in zip(renamed, photos, strict=True) if not given.faces]
    return names, kept + empty * (len(empty) <= FEW_EMPTY * len(kept) + 1)


def in_found_boxes(photo: LabelledPhoto, finder: HeadFinder) -> LabelledPhoto:
    """Unless its boxes are of heads, each face takes the smallest found box that holds most of its points, if any."""
    if photo.head_boxes or not photo.faces:
        return photo
    faces, found = photo.faces[:], finder.find(load_image(photo.source))[0]
    for box, points in zip(faces.boxes, faces.points, strict=True):
        known = points[np.isfinite(points).all(1)]
        holding = found[(np.abs(to_crop(known, found)).max(-1) < ON_HEAD).sum(1) >= max(1, MOST * len(known))]
        if len(holding):
            box[:] = holding[-1]
    return photo._replace(faces=faces)


def _photos(source: Source, index: int) -> Iterator[LabelledPhoto]:
    if isinstance(source, str | PathLike):
        yield from _read(Path(source))
    elif isinstance(source, tuple | list) and len(source) == 2 and isinstance(source[1], Faces):
        image, faces = source
        if isinstance(image, str | PathLike):
            yield LabelledPhoto(describe(image), image, faces)
        else:  # copied, since a reader may put its next frame in the same place
            yield LabelledPhoto(f"image {index}", load_image(image).copy(), faces)
    else:
        raise InputError(f"fitting takes paths of labels or (image, zoo.Faces) pairs, got {source!r:.60}")


def _read(path: Path) -> Iterator[LabelledPhoto]:
    """Of a video, only the frames with faces count: a table lists every frame, and nobody has checked them all."""
    ours, records = is_ours(path), [record for record in read_records(path) if not record.error]
    for record in records:
        if record.frame is None and (record.faces or Path(record.file).is_file()):
            yield LabelledPhoto(record.file, record.file, record.faces, ours)
    for record, image in with_images(record for record in records if record.frame is not None and record.faces):
        yield LabelledPhoto(f"{record.file}, frame {record.frame}", image, record.faces, ours)


def _in_scheme(faces: Faces, names: list[str]) -> Faces:
    points, scores = np.full((len(faces), len(names), 2), np.nan), np.zeros((len(faces), len(names)))
    for column, name in enumerate(faces.names):
        if name in names:
            points[:, names.index(name)], scores[:, names.index(name)] = faces[name], faces.scores[:, column]
    points[(scores == 0) | ~np.isfinite(points).all(-1)] = np.nan  # such as a bird's ears
    scores[np.isnan(points[..., 0]) & (scores >= VISIBLE)] = 0  # a point that somebody cleared
    lines = ([faces.names[end] for end in line] for line in faces.skeleton)
    skeleton = [list(map(names.index, line)) for line in lines if set(line) <= set(names)]
    return Faces(faces.boxes, points, names, scores, skeleton=skeleton)[np.isfinite(points).any((1, 2))]
