"""Made-up objects. Scenery alone teaches a finder that anything compact and detailed is a head."""

import string
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

Textures = list[tuple[Image.Image, float]]  # a photo, and the widest scrap to cut from it

SIZE = 192
SMOOTHING = 2  # drawn this much larger, then reduced
BLENDED, FOLDED, INVERTED = 0.2, 0.3, 0.25  # shares of the altered photos


def clutter(textures: Textures, rng: np.random.Generator) -> Image.Image:
    """Things like wheels, badges, bottles and signs, cut from scraps of `textures` or painted."""
    size = SIZE * SMOOTHING
    picture = _scrap(textures, (size, size), rng)
    for _ in range(rng.integers(5, 22)):
        extent = size * np.exp(rng.uniform(np.log(0.08), np.log(0.5))) * np.exp(rng.normal(0, 0.25, 2))
        centre = rng.uniform(0, size, 2)
        for layer in range(rng.integers(1, 9)):  # a body, then its details
            scale = 1 if layer == 0 else np.exp(rng.uniform(np.log(0.1), 0))
            _add_shape(
                picture, centre + extent * (1 - scale) * rng.uniform(-0.45, 0.45, 2), extent * scale, textures, rng
            )
    pen = ImageDraw.Draw(picture)
    for _ in range(rng.integers(0, 8)):
        pen.line(rng.uniform(0, size, 4).tolist(), _paint(rng), int(rng.integers(1, 9)))
    for _ in range(rng.integers(0, 3)):
        word = "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(1, 8)))
        x, y = rng.uniform(0, size, 2)
        pen.text((x, y), word, _paint(rng), ImageFont.load_default(rng.uniform(16, 90)))
    return picture.reduce(SMOOTHING)


def altered(image: Image.Image, others: Sequence[Image.Image], rng: np.random.Generator) -> Image.Image:
    """`image` as another kind of object might look, since a few kinds are soon learned by heart."""
    stretch = np.exp(rng.normal(0, 0.2))
    image = image.resize((round(image.width * stretch) + 1, round(image.height / stretch) + 1))
    image = image.rotate(90 * int(rng.integers(4)), expand=True)
    if rng.random() < BLENDED:
        other = others[int(rng.integers(len(others)))]
        image = Image.blend(image, other.resize(image.size), rng.uniform(0.25, 0.5))
    if rng.random() < FOLDED:  # whatever is symmetric looks a little like a face
        half = image.crop((0, 0, round(image.width * rng.uniform(0.3, 0.7)) + 1, image.height))
        image = Image.fromarray(np.hstack([np.asarray(half), np.asarray(half)[:, ::-1]]))
    pixels = np.asarray(image)[..., rng.permutation(3)]
    return Image.fromarray(255 - pixels if rng.random() < INVERTED else pixels)


def _add_shape(
    picture: Image.Image, centre: np.ndarray, extent: np.ndarray, textures: Textures, rng: np.random.Generator
) -> None:
    width, height = np.maximum(extent, 4).astype(int).tolist()
    mask, kind = Image.new("L", (width, height)), rng.random()
    pen, rim = ImageDraw.Draw(mask), 1 + int(min(width, height) * rng.uniform(0.03, 0.2))
    if kind < 0.55:
        pen.ellipse((1, 1, width - 2, height - 2), 255 if kind < 0.4 else None, 255, rim)
    elif kind < 0.75:
        pen.rounded_rectangle((0, 0, width - 1, height - 1), rim, 255)
    else:
        pen.polygon((rng.random((rng.integers(3, 8), 2)) * (width, height)).flatten().tolist(), 255)
    if rng.random() < 0.25:
        mask = mask.filter(ImageFilter.BoxBlur(rim / 2))
    picture.paste(_scrap(textures, mask.size, rng), (centre - extent / 2).astype(int).tolist(), mask)


def _scrap(textures: Textures, size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """Shaded paint, or a part of a photo."""
    if rng.random() < 0.4:
        shade = Image.fromarray(rng.integers(0, 256, (3, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
        return ImageOps.colorize(shade, _paint(rng), _paint(rng))
    image, widest = textures[rng.integers(len(textures))]
    span = min(widest, *image.size) * rng.uniform(0.3, 0.95)
    x, y = rng.uniform(0, np.array(image.size) - span)
    return image.resize(size, Image.Resampling.BILINEAR, (x, y, x + span, y + span))


def _paint(rng: np.random.Generator) -> tuple[int, int, int]:
    red, green, blue = (
        np.clip(rng.uniform(-40, 295) + rng.normal(0, rng.uniform(0, 80), 3), 0, 255).astype(int).tolist()
    )
    return red, green, blue
