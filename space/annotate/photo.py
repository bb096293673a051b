"""One photo in; its landmarks drawn, listed and as a CSV."""

from typing import Any

import gradio as gr

from space import inference
from space.annotate.files import download
from space.common import (
    CAT,
    PERSON,
    Preview,
    found_message,
    model_choice,
    photo_input,
    photo_output,
    plain_errors,
    point_rows,
    point_table,
)
from zoo.formats.records import Record
from zoo.media.images import load_image

PROMPT = "Drop a photo of a person or an animal, or pick an example."


def build() -> None:
    message = gr.Markdown(PROMPT, elem_id="annotate-message")
    with gr.Row():
        photo = photo_input("Photo", "annotate-photo")
        drawn = photo_output("Landmarks", "annotate-drawn")
    with gr.Row():
        with gr.Column():
            gr.Examples([CAT, PERSON], photo, cache_examples=False, elem_id="annotate-examples")
            model = model_choice()
        with gr.Column():
            table = point_table("annotate-points")
            button = gr.DownloadButton("Download CSV", interactive=False)
    outputs = [drawn, table, message, button]
    gr.on([photo.change, model.change], annotate, [photo, model], outputs, api_name="annotate").failure(
        _blank, None, outputs, api_visibility="private"
    )


def annotate(path: str | None, model: str) -> tuple[Any, ...]:
    """Find the faces in a photo, and their named points."""
    if path is None:
        return _blank()
    with plain_errors(path):
        photo = load_image(path)
        faces = inference.annotate(model, photo)
    file, message = download([Record(path, faces)], "csv"), found_message(faces)
    return Preview.of(photo).draw(faces), point_rows(faces), message, gr.DownloadButton(value=file, interactive=True)


def _blank() -> tuple[Any, ...]:
    return None, [], PROMPT, gr.DownloadButton(value=None, interactive=False)
