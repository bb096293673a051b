"""A training picture as a plan: windows on photos, laid on a square. Its labels follow from the plan alone."""

import hashlib
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from trainers.faces.labels import Photo
from zoo.geometry.windows import Window

RENDERING = 1  # part of each picture's name in the cache: raise it when `render` changes
OVAL = 0.36  # the radius of a pasted head, in widths of its window


class Layer(NamedTuple):
    photo: Photo
    window: Window
    left: int
    top: int
    size: int
    oval: bool = False  # only the head in its middle shows

    def place(self, points: np.ndarray) -> np.ndarray:
        """The photo's `points` (..., 2) in the picture, in pixels from its corner."""
        return (self.window.to_view(points) + 1) * self.size / 2 + (self.left, self.top)

    def covers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether it shows at each of these places in the picture."""
        across, down = (x - self.left) / self.size - 0.5, (y - self.top) / self.size - 0.5
        return np.hypot(across, down) < OVAL if self.oval else np.maximum(np.abs(across), np.abs(down)) < 0.5


class Picture(NamedTuple):
    size: int
    layers: tuple[Layer, ...]
    weather: int | None = None  # seeds the light, blur and bars; None leaves the pixels alone
    blur: float = 1.0  # scales how far that may shrink it; a picture that is small already bears less

    @property
    def digest(self) -> str:
        layers = [(layer.photo.digest, np.round(layer.window, 2).tolist(), *layer[2:]) for layer in self.layers]
        blur = [self.blur] * (self.blur != 1)
        return hashlib.sha256(repr((RENDERING, self.size, layers, self.weather, *blur)).encode()).hexdigest()

    def render(self) -> np.ndarray:
        """uint8 (size, size, 3)"""
        canvas = Image.new("RGB", (self.size, self.size))
        for layer in self.layers:
            part = Image.fromarray(layer.photo.cut(layer.window, layer.size))
            canvas.paste(part, (layer.left, layer.top), _oval(layer.size) if layer.oval else None)
        if self.weather is None:
            return np.asarray(canvas)
        return np.asarray(_weathered(canvas, self.blur, np.random.default_rng(self.weather)))


def _oval(size: int) -> Image.Image:
    mask = Image.new("L", (size, size))
    ImageDraw.Draw(mask).circle((size / 2, size / 2), OVAL * size, 255)
    return mask.filter(ImageFilter.BoxBlur(size / 40))


def _weathered(image: Image.Image, blur: float, rng: np.random.Generator) -> Image.Image:
    """Behind bars or straps, in other light, from further away, or through a night camera."""
    if rng.random() < 0.18:
        _add_bars(image, rng)
    for change, spread in ((ImageEnhance.Color, 0.3), (ImageEnhance.Brightness, 0.2), (ImageEnhance.Contrast, 0.2)):
        image = change(image).enhance(np.exp(rng.normal(-0.03, spread)))
    night, distant = rng.random(2) < (0.13, 0.2)
    if night or distant:
        small = round(image.width * rng.uniform(0.2 if distant else 0.45, 0.6 if distant else 1) ** blur)
        pixels = np.asarray((image.convert("L") if night else image).resize((small, small), Image.Resampling.BILINEAR))
        noisy = pixels + rng.normal(0, rng.uniform(3, 12) if night else rng.uniform(0, 3), pixels.shape)
        image = Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).resize(image.size, Image.Resampling.BILINEAR)
    return image.convert("RGB")


def _add_bars(image: Image.Image, rng: np.random.Generator) -> None:
    pen, size = ImageDraw.Draw(image), image.width
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.1)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * size
    width, colour = np.exp(rng.uniform(np.log(0.008), np.log(0.09))), rng.uniform(15, 220) + rng.normal(0, 18, 3)
    for offset in np.arange(-0.7 - rng.uniform(0, 0.5), 0.7, width * 2 + rng.uniform(0.12, 0.55)):
        for shade, share in ((0.6, 1.0), (1.0, 0.6)):  # darker at the edges, like a tube
            ends = size / 2 + offset * across + np.array([-along, along])
            fill = tuple((colour * shade).clip(0, 255).astype(int).tolist())
            pen.line(ends.flatten().tolist(), fill, max(1, round(width * share * size)))
