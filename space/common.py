"""What the tabs share: model choices, photo inputs, previews and errors."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

import gradio as gr
import numpy as np
from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder
from PIL import Image

import zoo
from space import inference
from zoo.media.drawing import draw_faces

PERSON, CAT = (str(Path(__file__).parent / "examples" / name) for name in ("astronaut.jpg", "cat.jpg"))
PREVIEW_SIDE = 1024
HEIGHT, MIN_WIDTH = 420, 300  # on a phone, pictures stack


def model_names(*prefixes: str) -> list[str]:
    return [name for name in inference.usable_models() if name.startswith(prefixes)]


def model_choice(*prefixes: str) -> gr.Dropdown:
    """By default, of the models that give points."""
    names = model_names(*prefixes or ("faces-", "dife-", "selftrain-", "sgll-"))
    return gr.Dropdown(names, value=inference.default_model(), label="Model")


def found_message(faces: zoo.Faces) -> str:
    found = f"Found {len(faces)} {'face' if len(faces) == 1 else 'faces'}. Left and right are the subject's."
    return found if len(faces) else "No face found. Try a photo in which the head is larger or faces the camera."


def offer(name: str, content: bytes) -> str:
    """A download. Its address holds a digest of its content, so no other visitor can guess it."""
    return save_bytes_to_cache(content, name, get_upload_folder())


def photo_output(label: str, elem_id: str) -> gr.Image:
    size: dict[str, Any] = {"height": HEIGHT, "min_width": MIN_WIDTH}
    return gr.Image(
        label=label, format="jpeg", interactive=False, buttons=["download", "fullscreen"], elem_id=elem_id, **size
    )


def photo_input(label: str, elem_id: str, webcam: bool = False) -> gr.Image:
    """Hands over the uploaded file untouched, so that zoo's loader reads it and words its errors."""
    photo = gr.Image(
        label=label,
        type="filepath",
        image_mode=None,
        format="jpeg",
        sources=["upload", "webcam", "clipboard"] if webcam else ["upload", "clipboard"],
        webcam_options=gr.WebcamOptions(mirror=False),  # a mirror image would swap the angles' signs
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
        message = re.sub(re.escape(gettempdir()) + r"\S*/", "", message)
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
