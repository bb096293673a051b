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
from zoo.faces import Faces
from zoo.formats.bundle import ABSENT, HIDDEN, Picture
from zoo.formats.locating import Locator
from zoo.formats.records import Record, labelled_faces
from zoo.formats.rescaling import Rescaler
from zoo.geometry.boxes import to_crop
from zoo.media.drawing import colour
from zoo.media.video import is_video

LABELS, IMAGES = "annotations.xml", "images"
SKELETON = "face"

Skeleton = dict[str, Element]  # its points, by name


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
    rescaled = Rescaler()
    try:
        pictures = list(_pictures(root, path))
        names = list(dict.fromkeys(name for *_, faces in pictures for face in faces for name in face))
        for file, frame, size, faces in pictures:
            yield rescaled(Record(file, _faces(faces, names), frame), *(float(side or 0) for side in size))
    except InputError:
        raise
    except (ValueError, KeyError) as error:
        raise InputError(f"{path}: a skeleton's point needs two numbers, and in a track a frame ({error})") from None


def _pictures(root: Element, path: Path) -> Iterator[tuple[str, int | None, list[str | None], list[Skeleton]]]:
    """Each one's file, frame, stated width and height, and skeletons."""
    locator, folders = Locator(), (path.parent / "images", path.with_suffix(".images"), path.parent)
    for image in root.iter("image"):
        file = locator.beside(image.get("name", ""), *folders, path.parent / "images" / image.get("subset", ""))
        faces = [{point.get("label", ""): point for point in face.findall("points")} for face in image.iter("skeleton")]
        yield file, None, [image.get("width"), image.get("height")], faces
    frames = defaultdict(list)
    for track in root.findall("track"):
        for frame, face in _tracked(track).items():
            frames[frame].append(face)
    video = locator.beside(root.findtext("meta//source") or "", path.parent)
    size = [root.findtext(f"meta//original_size/{side}") for side in ("width", "height")]
    has_video = is_video(video)
    for frame, faces in sorted(frames.items()):
        if has_video:
            yield video, frame, size, faces
        else:
            yield locator.beside(f"frame_{frame:06d}.PNG", *folders), None, size, faces


def _faces(skeletons: list[Skeleton], names: list[str]) -> Faces:
    points = [np.reshape([_point(face.get(name)) for name in names], (len(names), 2)) for face in skeletons]
    hidden = [np.array([name in face and _is_set(face[name], "occluded") for name in names]) for face in skeletons]
    return labelled_faces(points, names, hidden=hidden)


def _is_set(point: Element, flag: str) -> bool:
    return point.get(flag, "").strip().lower() in ("1", "true")


def _tracked(track: Element) -> dict[int, Skeleton]:
    """A track's skeleton by frame. CVAT nests the points in each skeleton; Datumaro gives each point a track."""
    frames: dict[int, Skeleton] = defaultdict(dict)
    for skeleton in track.findall("skeleton"):
        for point in skeleton.findall("points"):
            frames[int(skeleton.attrib["frame"])][point.get("label", "")] = point
    for part in track.findall("track"):
        for point in part.findall("points"):
            frames[int(point.attrib["frame"])][part.get("label", "")] = point
    return frames


def _point(element: Element | None) -> list[float]:
    if element is None or _is_set(element, "outside"):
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
