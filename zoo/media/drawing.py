"""Boxes and points on a picture."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from zoo.geometry.boxes import centres, sides
from zoo.geometry.rotations import to_matrices
from zoo.visibility import VISIBLE

AXES = ("#e5383b", "#2dc653", "#1e6bff")


def colour(index: int) -> tuple[int, int, int]:
    """Bright colours, with neighbouring indices far apart in hue."""
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb((0.33 + 0.618 * index) % 1, 0.85, 1))
    return red, green, blue


def draw_faces(
    image: Image.Image,
    boxes: np.ndarray,
    points: np.ndarray,
    scores: np.ndarray,
    angles: np.ndarray | None,
    ids: Sequence[int] | None = None,
) -> Image.Image:
    """A copy of `image` with `boxes` (N, 4) and `points` (N, K, 2) with `scores` (N, K), and `angles` (N, 3)."""
    picture = image.copy()
    for box, side, face, face_scores in zip(boxes, sides(boxes), points, scores, strict=True):
        ImageDraw.Draw(picture).rectangle(box.tolist(), outline="white", width=max(1, round(side / 150)))
        draw_points(picture, face, max(2.0, side / 55), face_scores)
    for box, turn in zip(boxes, () if angles is None else angles, strict=False):
        draw_axes(picture, box, turn)
    for box, number in zip(boxes, ids or (), strict=False):
        size = max(12, sides(box) / 8)
        ImageDraw.Draw(picture).text(
            (box[:2].clip(0) + size / 4).tolist(),
            str(number),
            "white",
            font_size=size,
            stroke_width=1,
            stroke_fill="black",
        )
    return picture


def draw_axes(picture: Image.Image, box: np.ndarray, angles: np.ndarray) -> None:
    """On `picture` itself, from the centre of `box` (4,): red to the subject's left, green up, blue along the gaze."""
    pen, side, start = ImageDraw.Draw(picture), sides(box), centres(box) + 0.5
    tips = to_matrices(angles).T * [[0.35], [-0.35], [-0.55]] * side
    for axis in np.argsort(-tips[:, 2]) if np.isfinite(angles).all() else ():
        for fill, width in (("white", side / 60 + 3), (AXES[axis], side / 60 + 1)):
            pen.line([*start, *(start + tips[axis, :2])], fill, round(width))
        pen.circle((start + tips[axis, :2]).tolist(), side / 50 + 1.5, AXES[axis], "white")


def draw_points(picture: Image.Image, points: np.ndarray, radius: float, scores: np.ndarray | None = None) -> None:
    """Mark `points` (K, 2) on `picture` itself, each in its index's colour: hidden ones as rings, absent not."""
    pen, present = ImageDraw.Draw(picture), True if scores is None else scores != 0
    for index in np.flatnonzero(np.isfinite(points).all(1) & present).tolist():
        centre = (points[index] + 0.5).tolist()
        if scores is not None and scores[index] < VISIBLE:
            pen.circle(centre, radius, outline=colour(index), width=max(1, round(radius / 3)))
        else:
            pen.circle(centre, radius, fill=colour(index), outline="black", width=max(1, round(radius / 5)))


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


def part_colours(parts: np.ndarray) -> np.ndarray:
    """Part numbers (H, W) → RGBA (H, W, 4), clear where the number is -1."""
    table = [(*colour(index), 150) for index in range(parts.max() + 1)]
    return np.array([*table, (0, 0, 0, 0)], np.uint8)[parts]


def heat_colours(cosines: np.ndarray) -> np.ndarray:
    """Cosines (H, W) → RGBA (H, W, 4): dark where unlike, through red, to yellow at the best match."""
    heat = np.exp(5 * (cosines - cosines.max()))
    stops = np.array([[10, 0, 50, 170], [220, 30, 40, 190], [255, 240, 80, 220]])
    return np.stack([np.interp(heat, [0, 0.5, 1], channel) for channel in stops.T], -1).astype(np.uint8)


def overlay(face: Image.Image, colours: np.ndarray) -> Image.Image:
    """`face` under an RGBA map (H, W, 4), stretched to fit."""
    layer = Image.fromarray(colours).resize(face.size, Image.Resampling.BICUBIC)
    return Image.alpha_composite(face.convert("RGBA"), layer).convert("RGB")
