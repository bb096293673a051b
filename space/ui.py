"""The Gradio app: the page, its calls and the documented endpoints, and how they are served."""

import json
from pathlib import Path
from typing import Any

import gradio as gr
from spaces.config import Config
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from space import calls, endpoints, limits
from space.errors import GONE
from space.models import shipped
from zoo.formats.writing import FORMATS
from zoo.report.samples import DOUBTFUL
from zoo.visibility import OCCLUDED, VISIBLE

HERE, HOUR = Path(__file__).parent, 3600
START = """
import(`${window.gradio_config.root}/page/main.js`)
  .then((page) => page.start(element, SETTINGS))
  .catch((error) => element.replaceChildren(`The page did not load; reload it. ${error}`));
"""
FORMAT_TITLES = {
    "csv": "CSV",
    "coco": "COCO",
    "cvat": "CVAT",
    "deeplabcut": "DeepLabCut",
    "yolo": "YOLO pose",
    "pts": ".pts",
}


class PageFiles(StaticFiles):
    """A browser checks its copies each time, so that it never mixes the modules of two versions."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def build() -> gr.Blocks:
    with gr.Blocks(title="zoo", analytics_enabled=False, delete_cache=(HOUR, 12 * HOUR), fill_width=True) as demo:
        gr.HTML(js_on_load=START.replace("SETTINGS", json.dumps(settings())), apply_default_css=False, elem_id="zoo")
        calls.register()
        endpoints.register()
    return demo


def settings() -> dict[str, Any]:
    """What the page knows from the start. This loads the models, which ZeroGPU wants done before the launch."""
    return {
        "models": shipped.choices(),
        "notice": shipped.fallback_notice(),
        "examples": sorted(path.name for path in (HERE / "examples").glob("*.jpg")),
        "formats": {form: FORMAT_TITLES.get(form, form) for form in FORMATS},
        "limits": {name[4:].lower(): value for name, value in vars(limits).items() if name.startswith("MAX_")},
        "batch": 50 if Config.zero_gpu else 4,  # photos in one call: each call has to wait for a GPU
        "visible": VISIBLE,
        "occluded": OCCLUDED,
        "doubtful": DOUBTFUL,
        "gone": GONE,
    }


def launch(demo: gr.Blocks, **options: Any) -> str:
    """Serve `demo`, and return its address."""
    return demo.launch(
        theme=gr.themes.Soft(primary_hue="emerald", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        app_kwargs={"routes": [Mount(f"/{name}", PageFiles(directory=HERE / name)) for name in ("page", "examples")]},
        max_file_size=f"{limits.MAX_MEGABYTES}mb",
        footer_links=["api"],
        ssr_mode=False,  # Spaces would put a Node server in front, which does not know these routes
        run_history=False,
        enable_monitoring=False,
        **options,
    )[1]
