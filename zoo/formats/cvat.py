"""CVAT XML 1.1, with a skeleton for each face."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, indent, parse

import numpy as np

from zoo.errors import InputError
from zoo.formats.bundle import ABSENT, HIDDEN, Picture, beside
from zoo.formats.records import Record, labelled_faces
from zoo.geometry.boxes import to_crop
from zoo.media.drawing import colour
from zoo.media.video import is_video

LABELS, IMAGES = "annotations.xml", "images"
SKELETON = "face"


def write(pictures: list[Picture], names: Sequence[str], path: Path) -> None:
    """Beside `path` goes the label's definition, which a CVAT task needs before it takes the annotations."""
    names = [re.sub(r"[\x00-\x1f]", " ", name) for name in names]  # which XML cannot hold
    label = SKELETON + "_" * (SKELETON in names)
    root, svg = Element("annotations"), _svg(pictures, names)
    SubElement(root, "version").text = "1.1"
    task = _with(SubElement(SubElement(root, "meta"), "task"), size=str(len(pictures)), mode="annotation")
    labels = SubElement(task, "labels")
    _with(SubElement(labels, "label"), name=label, type="skeleton", attributes="", svg=svg)
    for name in names:
        _with(SubElement(labels, "label"), name=name, type="points", attributes="", parent=label)
    for number, picture in enumerate(pictures):
        image = SubElement(
            root, "image", id=str(number), name=picture.name, width=str(picture.size[0]), height=str(picture.size[1])
        )
        for points, flags in zip(
            np.clip(np.nan_to_num(picture.faces.points), 0, picture.size), picture.visibility(), strict=True
        ):
            skeleton = SubElement(image, "skeleton", label=label, source="auto", z_order="0")
            for name, (x, y), flag in zip(names, points, flags, strict=True):
                SubElement(
                    skeleton,
                    "points",
                    label=name,
                    source="auto",
                    outside=str(int(flag == ABSENT)),
                    occluded=str(int(flag == HIDDEN)),
                    points=f"{x:.2f},{y:.2f}",
                )
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)
    parts = [
        {"name": name, "type": "points", "color": "#{:02x}{:02x}{:02x}".format(*colour(index)), "attributes": []}
        for index, name in enumerate(names)
    ]
    definition = [{"name": label, "type": "skeleton", "attributes": [], "sublabels": parts, "svg": svg}]
    path.with_suffix(".labels.json").write_text(json.dumps(definition, indent=2), encoding="utf-8")


def read(path: Path) -> Iterator[Record]:
    """The skeletons of an export for images or for video. Other shapes are not faces."""
    try:
        root = parse(path).getroot()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not valid XML ({error})") from None
    if root.tag != "annotations":
        raise InputError(f"{path}: not CVAT XML, which starts with <annotations>")
    folders = (path.parent / "images", path.with_suffix(".images"), path.parent)
    faces: dict[tuple[str, int | None], list[dict[str, Element]]] = defaultdict(list)
    for image in root.iter("image"):
        file = beside(image.get("name", ""), *folders, path.parent / "images" / image.get("subset", ""))
        faces[file, None] += [
            {point.get("label", ""): point for point in skeleton.findall("points")}
            for skeleton in image.iter("skeleton")
        ]
    source = root.findtext("meta//source") or ""
    try:
        for track in root.findall("track"):
            for frame, face in _tracked(track).items():
                still = beside(f"frame_{frame:06d}.PNG", *folders) if not is_video(source) else None
                faces[(still, None) if still else (beside(source, path.parent), frame)].append(face)
        names = list(dict.fromkeys(name for group in faces.values() for face in group for name in face))
        for (file, index), group in sorted(faces.items(), key=lambda item: item[0][1] or 0):
            points = [np.array([_point(face.get(name)) for name in names]).reshape(len(names), 2) for face in group]
            hidden = [
                np.array([name in face and face[name].get("occluded") == "1" for name in names]) for face in group
            ]
            yield Record(file, labelled_faces(points, names, hidden=hidden), index)
    except (ValueError, KeyError) as error:
        raise InputError(f"{path}: a skeleton's point needs two numbers, and in a track a frame ({error})") from None


def _tracked(track: Element) -> dict[int, dict[str, Element]]:
    """A track's skeleton by frame. CVAT nests the points in each skeleton; Datumaro gives each point a track."""
    frames: dict[int, dict[str, Element]] = defaultdict(dict)
    for skeleton in track.findall("skeleton"):
        for point in skeleton.findall("points"):
            frames[int(skeleton.attrib["frame"])][point.get("label", "")] = point
    for part in track.findall("track"):
        for point in part.findall("points"):
            frames[int(point.attrib["frame"])][part.get("label", "")] = point
    return frames


def _point(element: Element | None) -> list[float]:
    if element is None or element.get("outside") == "1":
        return [np.nan, np.nan]
    return [float(value) for value in element.attrib["points"].split(",")]


def _with(element: Element, **children: str) -> Element:
    for tag, text in children.items():
        SubElement(element, tag).text = text
    return element


def _svg(pictures: list[Picture], names: Sequence[str]) -> str:
    """The skeleton's template: the mean face, on a canvas of 100 by 100."""
    shapes = [
        np.zeros((1, len(names), 2)),
        *(to_crop(picture.faces.points, picture.faces.boxes) for picture in pictures[:200]),
    ]
    places = np.clip(50 + 45 * np.nanmean(np.concatenate(shapes), 0), 2, 98)
    return "".join(
        f'<circle r="1.5" cx="{x:.1f}" cy="{y:.1f}" data-type="element node" data-element-id="{number}" '
        f'data-node-id="{number}" data-label-name="{html.escape(name)}"></circle>'
        for number, (name, (x, y)) in enumerate(zip(names, places, strict=True), 1)
    )
