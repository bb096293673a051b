"""Several photos or a short video in; a download in any format out."""

from typing import Any

import gradio as gr

from space import inference
from space.annotate.files import checked, download, format_choice, gallery, tally
from space.common import MIN_WIDTH, model_choice, model_names, plain_errors


def build() -> None:
    with gr.Row():
        with gr.Column(min_width=MIN_WIDTH):
            files = gr.File(label="Photos or a short video", file_count="multiple", height=220, elem_id="batch-files")
            with gr.Row():
                model = model_choice()
                pose = gr.Dropdown([("none", ""), *model_names("headpose-")], value="", label="Head angles")
                form = format_choice()
            start = gr.Button("Annotate all", variant="primary")
        with gr.Column(min_width=MIN_WIDTH):
            message = gr.Textbox(label="Summary", interactive=False, elem_id="batch-message")
            result = gr.File(label="Results", interactive=False, elem_id="batch-result")
    pictures = gr.Gallery(
        label="Some of the results", format="jpeg", columns=4, height="auto", object_fit="contain", interactive=False
    )
    start.click(annotate_files, [files, model, pose, form], [message, result, pictures], api_name="annotate_files")


def annotate_files(files: list[str] | None, model: str, pose: str, form: str) -> tuple[Any, ...]:
    """Annotate photos and videos, and return the results in one of the label formats."""
    with plain_errors(*files or ()):
        records = inference.annotate_all(model, pose or None, checked(files))
        return tally(records), download(records, form), gallery(records)
