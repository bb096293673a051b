"""Boxes and points on a picture."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw

from zoo.geometry import sides

DOUBTFUL = 0.3  # points that score less are drawn as rings


def colour(index: int) -> tuple[int, int, int]:
    """Bright colours, with neighbouring indices far apart in hue."""
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb((0.33 + 0.618 * index) % 1, 0.85, 1))
    return red, green, blue


def draw_faces(image: Image.Image, boxes: np.ndarray, points: np.ndarray, scores: np.ndarray) -> Image.Image:
    """A copy of `image` with `boxes` (N, 4) and `points` (N, K, 2) with `scores` (N, K)."""
    picture = image.copy()
    for box, side, face, face_scores in zip(boxes, sides(boxes), points, scores, strict=True):
        ImageDraw.Draw(picture).rectangle(box.tolist(), outline="white", width=max(1, round(side / 150)))
        draw_points(picture, face, max(2.0, side / 55), face_scores)
    return picture


def draw_points(picture: Image.Image, points: np.ndarray, radius: float, scores: np.ndarray | None = None) -> None:
    """Mark `points` (K, 2) on `picture` itself, each in its index's colour."""
    pen = ImageDraw.Draw(picture)
    for index in np.flatnonzero(np.isfinite(points).all(1)).tolist():
        centre = (points[index] + 0.5).tolist()
        if scores is not None and scores[index] < DOUBTFUL:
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
