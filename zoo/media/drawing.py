"""Boxes, points and head axes on a picture."""

import base64
import colorsys
import io
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageColor

from zoo.geometry.boxes import sides
from zoo.geometry.rotations import to_matrices
from zoo.geometry.skeletons import Skeleton
from zoo.media.depth import check_size
from zoo.media.lettering import FontFile, Key, with_legend, write_names, write_number
from zoo.media.pen import Pen, pen_on
from zoo.visibility import VISIBLE

AXES, AXIS_NAMES = ("#e5383b", "#2dc653", "#1e6bff"), ("subject's left", "up", "forward")
AXIS = 0.2  # its length, in sides of the box
# Of a face's pairs, the right point is warm and the left one cool, which most colour-blind readers can tell too.
PALETTE = "#ff7f0e #1e90ff #ffe119 #f032e6 #ffffff #e6194b #42d4f4 #ffc999 #b9a2ff #a0522d #19d38a"
COLOURS = [ImageColor.getrgb(code)[:3] for code in PALETTE.split()]
SPARSE = 16  # points; more get smaller marks


def colour(index: int) -> tuple[int, int, int]:
    """Bright colours, with neighbouring indices far apart in hue."""
    if index < len(COLOURS):
        return COLOURS[index]
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb((0.33 + 0.618 * index) % 1, 0.85, 1))
    return red, green, blue


def draw_faces(
    image: Image.Image,
    boxes: np.ndarray,
    points: np.ndarray,
    scores: np.ndarray,
    angles: np.ndarray | None,
    ids: Sequence[int] | None = None,
    *,
    skeleton: Skeleton = (),
    names: Sequence[str] = (),
    outlined: bool = True,
    font: FontFile = None,
) -> Image.Image:
    """A copy of `image` with `boxes` (N, 4) and `points` (N, K, 2) with `scores` (N, K), and `angles` (N, 3)."""
    picture, joints = image.copy(), np.array(skeleton, int).reshape(-1, 2)
    lengths, present = np.minimum(sides(boxes), 1.5 * max(image.size)), _present(points, scores)
    for row, (box, side) in enumerate(zip(boxes, lengths.tolist(), strict=True)):
        marked, seen = points[row, present[row]], present[row] & (scores[row] >= VISIBLE)
        radius = max(2.2, side / 50 * min(1, (SPARSE / max(1, len(seen))) ** 0.5))
        if names and (named := present[row] & (np.abs(points[row] / image.size - 0.5) <= 0.5).all(1)).any():
            write_names(picture, box, side, points[row, named], np.array(names)[named].tolist(), font)
        corners = box[[[0, 1], [2, 1], [2, 3], [0, 3]]]
        with pen_on(picture, np.vstack([corners, marked]), 2 * radius + 2) as pen:
            if outlined:
                pen.lines(np.stack([corners, np.roll(corners, 1, 0)], 1), "white", max(1, side / 250))
            pen.lines(points[row, joints[seen[joints].all(1)]], "white", max(0.9, radius / 3.5))
            _mark(pen, points[row], scores[row], radius)
    for box, turn in zip(boxes, () if angles is None else angles, strict=False):
        draw_axes(picture, box, turn, points[present])
    for box, side, number in zip(boxes, lengths, () if ids is None else ids, strict=False):
        write_number(picture, box, side, number, font)
    return picture


def draw_axes(picture: Image.Image, box: np.ndarray, angles: np.ndarray, points: np.ndarray | None = None) -> None:
    """On `picture` itself, at a corner of `box` (4,) that is clear of `points` (P, 2).

    Red is to the subject's left, green up, and blue forward.
    """
    if not np.isfinite(angles).all():
        return
    length = max(12, AXIS * min(float(sides(box)), *picture.size))
    width, reach = length / 16 + 0.5, 1.15 * length + 2
    origins = np.clip(box[[[0, 3], [2, 3], [2, 1], [0, 1]]], reach, np.array(picture.size) - reach)
    room = np.linalg.norm(origins[:, None] - (origins[:0] if points is None else points), axis=2).min(1, initial=np.inf)
    origin = origins[np.minimum(room, 1.2 * reach).argmax()]  # the first that is clear, to stay put in a video
    tips = to_matrices(angles).T * [[1], [-1], [-1]] * length
    with pen_on(picture, origin[None], reach) as pen:
        for axis in np.argsort(-tips[:, 2]):
            pen.lines(np.array([origin, origin + tips[axis, :2]]), AXES[axis], width, edge="white")
            pen.disc(origin + tips[axis, :2], 1.4 * width, AXES[axis], edge="white")


def draw_points(picture: Image.Image, points: np.ndarray, radius: float) -> None:
    """Mark `points` (K, 2) on `picture` itself, each in its index's colour."""
    if len(marked := points[np.isfinite(points).all(1)]):
        with pen_on(picture, marked, radius + 2) as pen:
            _mark(pen, points, np.ones(len(points)), radius)


def add_legend(
    picture: Image.Image, names: Sequence[str], points: np.ndarray, scores: np.ndarray, axes: bool, font: FontFile
) -> Image.Image:
    """A key to what `draw_faces` drew of `points` (N, K, 2) with `scores` (N, K), and to any axes."""
    present = _present(points, scores)

    def keys() -> Iterator[Key]:
        for index in np.flatnonzero(present.any(0)).tolist():
            yield names[index], partial(Pen.disc, colour=colour(index))
        if (scores[present] < VISIBLE).any():
            yield "hidden", partial(Pen.ring, colour="gray")
        for name, shade in zip(AXIS_NAMES, AXES, strict=True) if axes else ():
            yield name, partial(_dash, shade=shade)

    return with_legend(picture, listed, font) if (listed := list(keys())) else picture


def region_around(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The pixels (4,) of a picture of `size` that show `boxes` (N, 4), with room for axes and names."""
    margin = sides(boxes).max() * np.array([0.5, 0.3])
    low = np.clip(np.floor(boxes[:, :2].min(0) - margin), 0, np.subtract(size, 1))
    return np.concatenate([low, np.clip(np.ceil(boxes[:, 2:].max(0) + margin), low + 1, size)])


def zoomed(
    image: Image.Image, region: np.ndarray, scale: float, boxes: np.ndarray, points: np.ndarray
) -> tuple[Image.Image, np.ndarray, np.ndarray]:
    """The `region` (4,) of `image` at `scale`, and where `boxes` (N, 4) and `points` (N, K, 2) lie in that."""
    corner, extent = region[:2], region[2:] - region[:2]
    size = np.maximum(1, np.rint(extent * scale)).astype(int)
    check_size(*size.tolist())
    boxes, points = ((some + 0.5 - corner) * size / extent - 0.5 for some in (boxes.reshape(-1, 2, 2), points))
    picture = image.resize(size.tolist(), Image.Resampling.BICUBIC, tuple(region.tolist()), reducing_gap=2)
    return picture, boxes.reshape(-1, 4), points


def data_uri(picture: Image.Image) -> str:
    """For a page that must hold its own pictures."""
    picture.save(encoded := io.BytesIO(), "JPEG", quality=85, subsampling=0, comment=b"")
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _present(points: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.isfinite(points).all(-1) & (scores != 0)


def _mark(pen: Pen, points: np.ndarray, scores: np.ndarray, radius: float) -> None:
    """Hidden points are rings, and lie under the rest. Absent ones are not drawn."""
    for index in sorted(np.flatnonzero(_present(points, scores)).tolist(), key=lambda index: scores[index] >= VISIBLE):
        (pen.disc if scores[index] >= VISIBLE else pen.ring)(points[index], radius, colour(index))


def _dash(pen: Pen, centre: np.ndarray, radius: float, shade: str) -> None:
    pen.lines(centre + np.array([[-radius, 0], [radius, 0]]), shade, radius / 2, edge="white")


def contact_sheet(pictures: list[Image.Image], columns: int) -> Image.Image:
    """Pictures of one size, side by side in rows."""
    width, height = pictures[0].size
    sheet = Image.new("RGB", (columns * width, -(-len(pictures) // columns) * height))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index % columns * width, index // columns * height))
    return sheet


def point_sheet(crops: np.ndarray, points: np.ndarray, side: int = 216) -> Image.Image:
    """`crops` (N, S, S, 3) in rows of six, with their `points` (N, K, 2), which run from -1 to 1 across them."""
    pictures = [Image.fromarray(crop).resize((side, side)) for crop in crops]
    for picture, found in zip(pictures, points, strict=True):
        draw_points(picture, (found + 1) * side / 2 - 0.5, radius=3)
    return contact_sheet(pictures, columns=6)
