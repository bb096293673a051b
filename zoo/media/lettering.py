"""The text of a drawing: a head's number, its points' names, and the legend."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from zoo.errors import InputError
from zoo.media.pen import DARK, Pen, pen_on

FontFile = str | None
Key = tuple[str, Callable[[Pen, np.ndarray, float], None]]  # its text, and what draws its mark at a place and radius

LEAST_SIZE = 12  # pixels, below which text cannot be read
LEADING = 1.25  # a line's height over the text's size
MOST_LETTERS = 40


@lru_cache(32)
def typeface(file: FontFile, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.load_default(size) if file is None else ImageFont.truetype(file, size)
    except OSError:
        raise InputError(f"{file}: not a font that can be read") from None


def write_number(picture: Image.Image, box: np.ndarray, side: float, number: int, font: FontFile) -> None:
    size = max(LEAST_SIZE, round(side / 9))
    _write(picture, np.clip(box[:2], 0, picture.size) + size / 4, str(number), "la", size, font)


def write_names(
    picture: Image.Image, box: np.ndarray, side: float, points: np.ndarray, names: Sequence[str], font: FontFile
) -> None:
    """In a column on each side of the head, so that they hide none of it, with a line to each of `points` (K, 2)."""
    texts, size = [_one_line(name) for name in names], max(LEAST_SIZE, round(side / 18))
    longest = max(map(typeface(font, size).getlength, texts)) + size
    room = np.array([points[:, 0].min(), picture.width - points[:, 0].max()])
    on_left = len(points) // 2
    if room.min() < longest <= room.max() and len(points) * size * LEADING <= picture.height:
        on_left = len(points) * (room[0] > room[1])
    else:
        narrow = max(int(size * room.min() / longest), picture.width // 50)  # legible, even if over the head
        size = min(size, narrow, int(picture.height / LEADING / (len(points) - on_left)))
    size, columns = max(LEAST_SIZE, size), np.split(np.argsort(points[:, 0], kind="stable"), [on_left])
    ends, outwards = np.zeros_like(points), np.zeros(len(points))
    for direction, column in zip((-1, 1), columns, strict=True):
        if len(column):
            column = column[np.argsort(points[column, 1], kind="stable")]
            widths = np.array([typeface(font, size).getlength(texts[index]) for index in column]) + size / 2
            left, right = np.maximum(box[0] - size / 2, widths), np.minimum(box[2] + size / 2, picture.width - widths)
            ends[column, 0], outwards[column] = right if direction > 0 else left, direction
            ends[column, 1] = _spread(points[column, 1], size * LEADING, picture.height)
    with pen_on(picture, np.vstack([points, ends]), size) as pen:
        pen.lines(np.stack([points, ends], 1), DARK, size / 22, edge="white")
    for end, way, text in zip(ends, outwards, texts, strict=True):
        _write(picture, end + np.array([way * size / 4, 0]), text, "lm" if way > 0 else "rm", size, font)


def with_legend(picture: Image.Image, keys: Sequence[Key], font: FontFile) -> Image.Image:
    """`picture` with a white panel on its right, in as many columns as `keys` need."""
    size = max(LEAST_SIZE, round(max(picture.size) / 45))
    face, step, texts = typeface(font, size), 1.5 * size, [_one_line(text) for text, _ in keys]
    rows = max(1, int(picture.height / step - 0.5))
    width = round(max(map(face.getlength, texts)) + 2.6 * size)
    wider = Image.new("RGB", (picture.width + width * -(-len(keys) // rows), picture.height), "white")
    wider.paste(picture)
    for index, (text, (_, mark)) in enumerate(zip(texts, keys, strict=True)):
        place = np.array([picture.width + index // rows * width + size, (index % rows + 0.75) * step])
        with pen_on(wider, place[None], size) as pen:
            mark(pen, place, 0.4 * size)
        ImageDraw.Draw(wider).text((place[0] + 0.9 * size, place[1]), text, DARK, face, "lm")
    return wider


def _write(picture: Image.Image, place: np.ndarray, text: str, anchor: str, size: int, font: FontFile) -> None:
    edge, face = max(1, round(size / 9)), typeface(font, size)
    ImageDraw.Draw(picture).text(place.tolist(), text, "white", face, anchor, stroke_width=edge, stroke_fill=DARK)


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MOST_LETTERS else f"{text[:MOST_LETTERS]}..."


def _spread(heights: np.ndarray, step: float, room: int) -> np.ndarray:
    """Sorted `heights` (K,), moved up and down alike until they are `step` apart, and within `room`."""
    steps = step * np.arange(len(heights))
    starts = heights - steps
    level = (np.maximum.accumulate(starts) + np.minimum.accumulate(starts[::-1])[::-1]) / 2
    return np.clip(level, step / 2, max(step / 2, room - steps[-1] - step / 2)) + steps
