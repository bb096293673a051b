"""From a labels file to faces in the boxes that a model will be given."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from zoo.detection.search import HeadFinder
from zoo.faces import Faces
from zoo.formats.reading import is_ours, read_records
from zoo.formats.records import with_images
from zoo.geometry.boxes import to_crop

ON_HEAD = 1.25  # half box widths from its centre
MOST = 0.7  # of a face's points


def read_labelled_faces(path: Path, finder: HeadFinder) -> Iterator[tuple[Image.Image, Faces]]:
    """Other tools' boxes are missing, tight or around whole bodies, so there the finder's take their place."""
    ours = is_ours(path)
    for record, image in with_images(record for record in read_records(path) if record.faces):
        image.filename = record.file  # type: ignore[attr-defined]
        yield image, record.faces if ours else in_found_boxes(record.faces, finder.find(image)[0])


def in_found_boxes(faces: Faces, found: np.ndarray) -> Faces:
    """Each face takes the smallest of the `found` boxes (M, 4) that holds most of its points, if any does."""
    boxes = faces.boxes.copy()
    for box, points in zip(boxes, faces.points, strict=True):
        known = points[np.isfinite(points).all(1)]
        holding = found[(np.abs(to_crop(known, found)).max(-1) < ON_HEAD).sum(1) >= max(1, MOST * len(known))]
        if len(holding):
            box[:] = holding[-1]
    return Faces(boxes, faces.points, faces.names)
