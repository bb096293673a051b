"""The page around the tabs, and how it is served."""

from typing import Any

import gradio as gr

from space import annotate, inference, pose, transfer
from zoo.registry import BEST_MODEL, DEFAULT_MODEL

HOUR = 3600
FALLBACK = (
    f"**`{BEST_MODEL}` could not download its backbone, so this page uses `{DEFAULT_MODEL}`.** That suits people and "
    "pets that face the camera. For other species and views, start the page again with a network connection."
)
# Browsers draw this only on an image that they cannot show, such as HEIC or TIFF.
CSS = """
#annotate-photo img::after, #pose-photo img::after {
    content: "This browser cannot preview the file.";
    position: absolute; inset: 0; display: grid; place-items: center; background: var(--block-background-fill);
}
"""


def build() -> gr.Blocks:
    inference.load_all()
    with gr.Blocks(title="zoo", analytics_enabled=False, delete_cache=(HOUR, 12 * HOUR)) as demo:
        gr.Markdown("# zoo\nFacial landmarks and head pose for any species, without labels.")
        if inference.default_model() != BEST_MODEL:
            gr.Markdown(FALLBACK, elem_id="fallback")
        with gr.Tab("Annotate"):
            annotate.build()
        with gr.Tab("Transfer"):
            transfer.build(demo)
        with gr.Tab("Head pose"):
            pose.build()
    return demo


def launch(demo: gr.Blocks, **options: Any) -> str:
    """Serve `demo`, and return its address."""
    theme = gr.themes.Soft(primary_hue="emerald", font=["system-ui", "sans-serif"], font_mono=["monospace"])
    return demo.launch(theme=theme, css=CSS, max_file_size="100mb", footer_links=["api"], **options)[1]
