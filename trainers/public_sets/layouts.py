"""Each set's own files, and what its points mean."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

from zoo.errors import InputError
from zoo.faces import Faces, numbered
from zoo.formats import coco, pts
from zoo.formats.locating import Locator
from zoo.formats.records import Record, by_picture, labelled_faces
from zoo.geometry.rotations import to_angles

MAX_ANGLE = 99  # as in the usual AFLW2000 protocol
HEAD_WIDTH = 260  # millimetres across a box in BIWI
BBC_VIDEOS, BBC_STRIDE = 20, 20  # the rest of its list is Extended BBC Pose; neighbouring frames are nearly alike


class Scheme(NamedTuple):
    size: int  # how many points
    anchors: dict[str, list[int]]  # each is the mean of these points
    room: float  # a head's box, in widths of the points
    lift: float = 0  # of its centre above theirs, in box widths
    on_head: slice = slice(None)
    are_labels: bool = True  # false if the points only outline the box


class Layout(NamedTuple):
    read: Callable[[Path], Iterator[Record]]
    scheme: Scheme
    source: str  # what to give it


def _one(image: Path | str, points: np.ndarray, angles: np.ndarray | None = None) -> Record:
    faces = labelled_faces([points], numbered(len(points)))
    return Record(
        str(image), Faces(faces.boxes, faces.points, faces.names, angles=None if angles is None else angles[None])
    )


def _lines(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def _above(path: Path, count: int) -> tuple[Path, ...]:
    """The `count` nearest folders that hold `path`, also if it is a bare name."""
    return tuple(Path(os.path.abspath(path)).parents[:count])


def mtfl(path: Path) -> Iterator[Record]:
    """Each line has a file, five x, five y, then attributes. The top-left pixel is (1, 1)."""
    beside = Locator().beside
    for name, *values in _lines(path):
        yield _one(beside(name, path.parent), np.array(values[:10], float).reshape(2, 5).T - 1)


def mafl(path: Path) -> Iterator[Record]:
    """The list names CelebA's aligned images; CelebA's own landmark list has their points."""
    beside, folders = Locator().beside, _above(path, 2)
    listed = beside("list_landmarks_align_celeba.txt", *folders, folders[-1] / "Anno")
    labels = {name: values for name, *values in _lines(Path(listed))[2:]}
    for (name,) in _lines(path):
        yield _one(
            beside(f"img_align_celeba/{name}", *folders, folders[-1] / "Img"),
            np.array(labels[name], float).reshape(5, 2),
        )


def aflw2000(folder: Path) -> Iterator[Record]:
    for file in sorted(folder.glob("[!.]*.mat")):
        labels = loadmat(file, variable_names=["pt3d_68", "Pose_Para"])
        angles = np.degrees(labels["Pose_Para"][0, [1, 0, 2]])  # stored as pitch, yaw and roll
        if np.abs(angles).max() <= MAX_ANGLE:
            yield _one(file.with_suffix(".jpg"), labels["pt3d_68"][:2].T - 1, angles)


def cat_heads(folder: Path) -> Iterator[Record]:
    for file in sorted(folder.rglob("[!.]*.cat")):
        yield _one(file.with_suffix(""), np.array(_lines(file)[0][1:], float).reshape(-1, 2))


def wflw(path: Path) -> Iterator[Record]:
    """Each line has 98 points, in the main lists a rectangle and six attributes, and then a file."""
    beside, folders = Locator().beside, _above(path, 3)
    return by_picture(
        _one(beside(f"WFLW_images/{values[-1]}", *folders), np.array(values[:196], float).reshape(98, 2))
        for values in _lines(path)
    )


def biwi(folder: Path) -> Iterator[Record]:
    """A pose is a rotation and a centre, seen by the depth camera. rgb.cal leads from there to the colour image."""
    for calibration in sorted(folder.rglob("rgb.cal")):
        rows = _lines(calibration)  # the fourth is the distortion
        camera, turn, shift = (np.array(part, float) for part in (rows[:3], rows[4:7], rows[7]))
        for file in sorted(calibration.parent.glob("frame_*_pose.txt")):
            pose = np.array(_lines(file), float)
            square = turn @ pose[3] + shift + HEAD_WIDTH / 2 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0]])
            image = file.with_name(file.name.replace("pose.txt", "rgb.png"))
            yield _one(image, (square / square[:, 2:] @ camera.T)[:, :2], to_angles(pose[:3]))


def bbcpose(split: str, path: Path) -> Iterator[Record]:
    """Joints are (2, 7, frames), from (1, 1). The nth video's frames are in the folder n."""
    beside, stride = Locator().beside, BBC_STRIDE if split == "train" else 1
    for number, video in enumerate(loadmat(path)["bbcpose"][0, :BBC_VIDEOS], 1):
        if video["type"][0] == split:
            frames, joints = video[f"{split}_frames"].ravel(), video[f"{split}_joints"].T.reshape(-1, 7, 2)
            for frame, points in zip(frames[::stride], joints[::stride], strict=True):
                yield _one(beside(f"{number}/{int(frame)}.jpg", *_above(path, 2)), points - 1.0)


def _anchors(right_eye: range, left_eye: range, **others: list[int]) -> dict[str, list[int]]:
    return {"right_eye": list(right_eye), "left_eye": list(left_eye), **others}


FIVE = Scheme(5, _anchors(range(1), range(1, 2), nose=[2], mouth=[3, 4]), room=2.9, lift=0.04)
IBUG = Scheme(68, _anchors(range(36, 42), range(42, 48), nose=[30], mouth=[62, 66]), room=1.5, lift=0.05)
UPPER_BODY = Scheme(7, {}, room=1.6)
BBC_SOURCE = "bbcpose.mat, with the videos' folders beside or above it"
LAYOUTS = {
    "300w": Layout(pts.read, IBUG, "a folder of images with .pts files"),
    "ls3d": Layout(pts.read, IBUG, "a folder of images with .pts files"),
    "mtfl": Layout(mtfl, FIVE, "training.txt or testing.txt"),
    "mafl": Layout(mafl, FIVE, "training.txt or testing.txt, with CelebA beside it"),
    "aflw2000": Layout(aflw2000, IBUG, "the folder of .jpg and .mat files"),
    "cat-heads": Layout(
        cat_heads, Scheme(9, _anchors(range(1), range(1, 2), mouth=[2]), 1.25, -0.05), "a folder with .cat files"
    ),
    "animalweb": Layout(
        pts.read,
        Scheme(9, _anchors(range(2), range(2, 4), nose=[4], mouth=[7, 8]), 2.3, 0.06),
        "a folder of images with .pts files",
    ),
    "dogflw": Layout(
        coco.read,
        Scheme(46, {"right_eye": [16, 18, 20, 22], "left_eye": [17, 19, 21, 23], "nose": [32], "mouth": [38]}, 1.25),
        "a COCO keypoints file",
    ),
    "ap10k": Layout(
        coco.read, Scheme(17, _anchors(range(1, 2), range(1), nose=[2]), 2.6, 0.06, slice(3)), "a COCO keypoints file"
    ),
    "wflw": Layout(
        wflw,
        Scheme(98, _anchors(range(96, 97), range(97, 98), nose=[54], mouth=[90, 94]), 1.5, 0.05),
        "a list_98pt file, with WFLW_images beside or above it",
    ),
    "biwi": Layout(biwi, Scheme(3, {}, room=1, are_labels=False), "the folder of sequences, each with its rgb.cal"),
    "bbcpose-train": Layout(partial(bbcpose, "train"), UPPER_BODY, BBC_SOURCE),
    "bbcpose-test": Layout(partial(bbcpose, "test"), UPPER_BODY, BBC_SOURCE),
    "human36m": Layout(coco.read, Scheme(17, {}, room=1.4), "a COCO keypoints file"),
}


def read(name: str, source: Path) -> Iterator[Record]:
    layout = LAYOUTS[name]
    try:
        for record in layout.read(source):
            if record.faces and len(record.faces.names) != layout.scheme.size:
                raise InputError(
                    f"{record.file}: has {len(record.faces.names)} points, and {name} has {layout.scheme.size}"
                )
            yield record
    except InputError:
        raise
    except (OSError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"{source}: {name} takes {layout.source} ({error!r})") from None
