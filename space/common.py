"""What the tabs share: models, photo inputs, previews and errors."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr
import numpy as np
from PIL import Image

import zoo
from zoo.drawing import draw_faces
from zoo.models.base import Model
from zoo.registry import DEFAULT_MODEL

PERSON, CAT = (str(Path(__file__).parent / "examples" / name) for name in ("astronaut.jpg", "cat.jpg"))
PREVIEW_SIDE = 1024
HEIGHT, MIN_WIDTH = 420, 300  # on a phone, pictures stack


@cache
def load_model(name: str) -> Model:
    if name not in zoo.list_models():  # visitors must not reach the server's folders or start downloads
        raise zoo.InputError("Choose one of the listed models.")
    return zoo.from_pretrained(name)


def model_choice(prefix: str = "") -> gr.Dropdown:
    return gr.Dropdown(
        [name for name in zoo.list_models() if name.startswith(prefix)], value=DEFAULT_MODEL, label="Model"
    )


def photo_input(label: str, elem_id: str) -> gr.Image:
    """Hands over the uploaded file untouched, so that zoo's loader reads it and words its errors."""
    photo = gr.Image(
        label=label,
        type="filepath",
        image_mode=None,
        format="jpeg",
        sources=["upload", "clipboard"],
        buttons=[],
        height=HEIGHT,
        min_width=MIN_WIDTH,
        elem_id=elem_id,
    )
    opened = photo.preprocess

    def preprocess(payload: Any) -> Any:
        try:
            return opened(payload)
        except (OSError, Image.DecompressionBombError):
            return payload.path

    photo.preprocess = preprocess  # type: ignore[method-assign]
    return photo


@contextmanager
def plain_errors(*paths: str | None) -> Iterator[None]:
    """Show an `InputError` to the visitor, naming their file without the server's folders."""
    try:
        yield
    except zoo.InputError as error:
        message = str(error)
        for path in filter(None, paths):
            message = message.replace(path, Path(path).name)
        raise gr.Error(html.escape(message), print_exception=False) from None


class Preview(NamedTuple):
    """A photo at a size that a browser shows well."""

    image: Image.Image
    zoom: np.ndarray  # (2,), the preview's size over the photo's

    @classmethod
    def of(cls, photo: Image.Image) -> "Preview":
        size = np.maximum(1, np.rint(np.array(photo.size) * PREVIEW_SIDE / max(photo.size))).astype(int)
        return cls(photo.resize(size.tolist(), Image.Resampling.BILINEAR, reducing_gap=2), size / photo.size)

    def from_photo(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.zoom - 0.5

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.zoom - 0.5

    def draw(self, faces: zoo.Faces) -> Image.Image:
        boxes = self.from_photo(faces.boxes.reshape(-1, 2, 2)).reshape(-1, 4)
        return draw_faces(self.image, boxes, self.from_photo(faces.points), faces.scores, faces.angles)


def point_rows(faces: zoo.Faces) -> list[list[Any]]:
    """face, point, x, y, score"""
    return [
        [index, name, round(x, 1), round(y, 1), round(score, 2)]
        for index, (points, scores) in enumerate(zip(faces.points.tolist(), faces.scores.tolist(), strict=True))
        for name, (x, y), score in zip(faces.names, points, scores, strict=True)
    ]


def point_table(elem_id: str) -> gr.Dataframe:
    return gr.Dataframe(headers=["face", "point", "x", "y", "score"], interactive=False, elem_id=elem_id)
