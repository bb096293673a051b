"""The Annotate tab: one photo, many files, or points of the visitor's own."""

import gradio as gr

from space.annotate import batch, photo, teach


def build() -> None:
    with gr.Tabs():
        for title, part in (("Photo", photo), ("Many files", batch), ("Teach", teach)):
            with gr.Tab(title):
                part.build()
