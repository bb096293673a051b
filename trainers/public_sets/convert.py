"""From a set's labelled faces to an image folder, with head boxes and the anchors that species share."""

import json
from pathlib import Path

import numpy as np

from trainers.public_sets.layouts import LAYOUTS, Scheme, read
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.files import move_in, scratch
from zoo.formats.bundle import gather
from zoo.formats.imagefolder import METADATA
from zoo.geometry.boxes import boxes_at

SMALLEST = 24  # pixels across a head's box
SHIFT, SCALES = 0.08, (0.9, 1.1)  # of a box at random, or its edges would give the points away


def convert(name: str, source: Path, out: Path, labelled: bool = True) -> int:
    """Returns how many faces `out` has. Those with under three points on the head, or too small, are left out."""
    if out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} exists; choose another folder")
    scheme, rng = LAYOUTS[name].scheme, np.random.default_rng(0)
    records = [
        record._replace(faces=_heads(record.faces, scheme, rng)) for record in read(name, source) if record.faces
    ]
    if not any(record.faces for record in records):
        raise InputError(f"{source}: no face was found; {name} takes {LAYOUTS[name].source}")
    with scratch(out.parent) as draft:
        pictures = gather((record for record in records if record.faces), draft)
        rows = [
            {"file_name": picture.name, "box": picture.faces.boxes[index].round(2).tolist()}
            | (_labels(picture.faces[index], scheme) if labelled else {})
            for picture in pictures
            for index in range(len(picture.faces))
        ]
        (draft / METADATA).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        move_in(draft, out)
    return len(rows)


def _heads(faces: Faces, scheme: Scheme, rng: np.random.Generator) -> Faces:
    faces = faces[np.isfinite(faces.points[:, scheme.on_head, 0]).sum(1) >= 3]
    low, high = (bound(faces.points[:, scheme.on_head], axis=1) for bound in (np.nanmin, np.nanmax))
    side = scheme.room * (high - low).max(1)
    centre = (low + high) / 2 + side[:, None] * (rng.uniform(-SHIFT, SHIFT, (len(faces), 2)) - [0, scheme.lift])
    faces.boxes = boxes_at(centre, np.maximum(1, side) * rng.uniform(*SCALES, len(faces)))
    return faces[side >= SMALLEST]


def _labels(face: Faces, scheme: Scheme) -> dict[str, object]:
    def listed(point: np.ndarray) -> list[float] | None:
        return point.round(2).tolist() if np.isfinite(point).all() else None

    anchors = {name: listed(face.points[0, parts].mean(0)) for name, parts in scheme.anchors.items()}
    points = list(map(listed, face.points[0, scheme.on_head]))
    labels = {"points": points, "anchors": anchors} if scheme.are_labels else {}
    return labels | ({} if face.angles is None else {"angles": face.angles[0].round(2).tolist()})
