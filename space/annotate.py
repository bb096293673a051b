"""The Annotate tab: a photo in; its landmarks drawn, listed and as a CSV."""

import io
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder

from space.common import (
    CAT,
    HEIGHT,
    MIN_WIDTH,
    PERSON,
    Preview,
    load_model,
    model_choice,
    photo_input,
    plain_errors,
    point_rows,
    point_table,
)
from zoo.formats.table import TableWriter
from zoo.images import load_image

PROMPT = "Drop a photo of a person or an animal, or pick an example."


def build() -> None:
    message = gr.Markdown(PROMPT, elem_id="annotate-message")
    with gr.Row():
        photo = photo_input("Photo", "annotate-photo")
        drawn = gr.Image(
            label="Landmarks",
            format="jpeg",
            interactive=False,
            buttons=["download", "fullscreen"],
            height=HEIGHT,
            min_width=MIN_WIDTH,
            elem_id="annotate-drawn",
        )
    with gr.Row():
        with gr.Column():
            gr.Examples([CAT, PERSON], photo, cache_examples=False, elem_id="annotate-examples")
            model = model_choice()
        with gr.Column():
            table = point_table("annotate-points")
            download = gr.DownloadButton("Download CSV", interactive=False)
    outputs = [drawn, table, message, download]
    gr.on([photo.change, model.change], annotate, [photo, model], outputs, api_name="annotate").failure(
        _blank, None, outputs, api_visibility="private"
    )


def annotate(path: str | None, model: str) -> tuple[Any, ...]:
    """Find the faces in a photo, and their named points."""
    if path is None:
        return _blank()
    with plain_errors(path):
        photo = load_image(path)
        faces = load_model(model).annotate(photo)
    text = io.StringIO(newline="")
    TableWriter(text, faces.names).write(Path(path).name, faces)
    file = save_bytes_to_cache(text.getvalue().encode(), "landmarks.csv", get_upload_folder())
    found = f"Found {len(faces)} {'face' if len(faces) == 1 else 'faces'}. Left and right are the subject's."
    message = found if len(faces) else "No face found. Try a photo in which the head is larger or faces the camera."
    return Preview.of(photo).draw(faces), point_rows(faces), message, gr.DownloadButton(value=file, interactive=True)


def _blank() -> tuple[Any, ...]:
    return None, [], PROMPT, gr.DownloadButton(value=None, interactive=False)
