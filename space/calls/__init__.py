"""What the page asks of the server. Every call stands alone, so it can be repeated after a restart."""

from collections.abc import Callable
from typing import Any

import gradio as gr
from pydantic import ValidationError, validate_call

from space.calls import exporting, heads, importing, pictures, teaching, transfer
from space.errors import plain_errors
from zoo.errors import InputError, explain

AT_ONCE: dict[Callable[..., Any], int] = {
    pictures.open_files: 4,
    pictures.take_frame: 2,
    heads.find_heads: 4,
    transfer.match_points: 4,
    exporting.export_labels: 2,
    importing.import_labels: 2,
    teaching.add_model: 2,
    teaching.fit_model: 1,
}


def register() -> None:
    """In Gradio's queue, which tells ZeroGPU whose allowance to charge."""
    options: dict[str, Any] = {"api_visibility": "private", "preprocess": False, "postprocess": False}
    value, trigger = gr.JSON(visible=False), gr.Button(visible=False)
    for call, limit in AT_ONCE.items():
        trigger.click(served(call), value, value, api_name=call.__name__, concurrency_limit=limit, **options)


def served(call: Callable[..., Any]) -> Callable[..., Any]:
    checked = validate_call(call)

    def serve(arguments: dict, _: gr.Progress = gr.Progress(track_tqdm=True)) -> dict:  # noqa: B008
        with plain_errors():
            try:
                return checked(**arguments)
            except ValidationError as error:
                raise InputError(f"The page sent what the server cannot use: {explain(error):.300}") from None

    return serve
