"""COCO keypoints."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from zoo.errors import InputError, explain
from zoo.faces import numbered
from zoo.formats.bundle import HIDDEN, Picture
from zoo.formats.locating import Locator
from zoo.formats.records import Record, labelled_faces
from zoo.formats.rescaling import Rescaler

LABELS, IMAGES = "annotations/person_keypoints_default.json", "images/default"  # as CVAT expects them


class Entry(BaseModel, coerce_numbers_to_str=True):
    """An id may be written as a number in one place and as text in another."""


class CocoImage(Entry):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class Category(Entry):
    id: str
    keypoints: list[str] = []


class Annotation(Entry):
    image_id: str
    category_id: str = "1"
    bbox: list[float] = []
    keypoints: list[float] = []


class Coco(BaseModel):
    images: list[CocoImage]
    annotations: list[Annotation]
    categories: list[Category] = []


def write(pictures: list[Picture], names: Sequence[str], path: Path) -> None:
    images, annotations = [], list[dict[str, object]]()
    for number, picture in enumerate(pictures, 1):
        images.append({"id": number, "file_name": picture.name, "width": picture.size[0], "height": picture.size[1]})
        for box, points, flags in zip(picture.clipped_boxes(), picture.faces.points, picture.visibility(), strict=True):
            triples = [
                [*point, flag] if flag else [0, 0, 0]
                for point, flag in zip(points.round(2).tolist(), flags.tolist(), strict=True)
            ]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": 1,
                    "bbox": np.r_[box[:2], box[2:] - box[:2]].round(2).tolist(),
                    "area": (box[2:] - box[:2]).prod().round(2),
                    "iscrowd": 0,
                    "segmentation": [],
                    "num_keypoints": int((flags > 0).sum()),
                    "keypoints": [value for triple in triples for value in triple],
                }
            )
    categories = [{"id": 1, "name": "face", "supercategory": "", "keypoints": list(names), "skeleton": []}]
    content = {"info": {"description": "Model-labelled by zoo"}, "licenses": [], "categories": categories}
    path.write_text(json.dumps(content | {"images": images, "annotations": annotations}), encoding="utf-8")


def load(path: Path) -> Coco:
    try:
        return Coco.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        raise InputError(f"{path}: not COCO keypoints ({explain(error):.300})") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from None


def read(path: Path) -> Iterator[Record]:
    """Categories share the points whose names they share."""
    coco, by_image = load(path), defaultdict(list)
    schemes = {category.id: category.keypoints for category in coco.categories}
    for annotation in coco.annotations:
        if annotation.keypoints:
            scheme = schemes.get(annotation.category_id) or numbered(len(annotation.keypoints) // 3)
            if len(annotation.keypoints) != 3 * len(scheme) or len(annotation.bbox) not in (0, 4):
                raise InputError(
                    f"{path}: an annotation of image {annotation.image_id} needs "
                    f"3 numbers for each of {len(scheme)} keypoints, and 4 in its bbox"
                )
            schemes[annotation.category_id] = scheme
            by_image[annotation.image_id].append(annotation)
    if unknown := by_image.keys() - {image.id for image in coco.images}:
        raise InputError(f"{path}: an annotation is of image {unknown.pop()}, which is not among the images")
    if len({image.id for image in coco.images}) < len({(image.id, image.file_name) for image in coco.images}):
        raise InputError(f"{path}: two images have the same id")
    if any(len(set(scheme)) < len(scheme) for scheme in schemes.values()):
        raise InputError(f"{path}: two keypoints of a category have the same name")
    names = list(dict.fromkeys(name for scheme in schemes.values() for name in scheme))
    root = path.parent.parent
    folders = (
        path.parent,
        path.with_suffix(".images"),
        path.parent / "images",
        root / "images" / path.stem.rpartition("_")[2],
        root / "images",
        root / path.stem.rpartition("_")[2],
        root / "data",
        root,
    )
    locator, rescaled = Locator(), Rescaler()
    for image in coco.images:
        faces, boxes, hidden = [], [], []
        for annotation in by_image[image.id]:
            marks, places = np.zeros((len(names), 3)), [names.index(name) for name in schemes[annotation.category_id]]
            marks[places] = np.reshape(annotation.keypoints, (-1, 3))
            faces.append(np.where(marks[:, 2:] > 0, marks[:, :2], np.nan))
            hidden.append(marks[:, 2] == HIDDEN)
            boxes.append(np.reshape(annotation.bbox, (2, 2)).cumsum(0).flatten() if annotation.bbox else None)
        record = Record(locator.beside(image.file_name, *folders), labelled_faces(faces, names, boxes, hidden))
        yield rescaled(record, image.width, image.height)
