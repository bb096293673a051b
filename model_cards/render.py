"""From a model's own sections, and any measured results, to Markdown with the Hub's front matter."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, FileSystemLoader
from pydantic import BaseModel

HERE = Path(__file__).parent
TEMPLATES = Environment(loader=FileSystemLoader(HERE))
TEMPLATE_SECTIONS = ("Use", "Limits", "Results", "Retraining")

# The trainer and recipe of each run that made a shipped model, where those are not one of its own name.
RUNS = {
    "dife-all": [("dife", "dife-all"), ("dife", "dife-views"), ("dife", "dife-precise")],
    "finder": [("finder", "finder"), ("finder", "finder-views")],
    "faces-large": [("faces", "faces-labelled"), ("faces", "faces-large")],
    "faces-small": [("distil", "points"), ("distil", "angles"), ("distil", "faces-small")],
}


class Measured(BaseModel):
    name: str
    fingerprint: str
    results: list[tuple[str, str, str, float]]  # task, data, measure, value


def runs(name: str, method: str) -> list[tuple[str, str]]:
    return RUNS.get(name, [(method, name)])


def trained_card(method: str, recipe: Any, facts: Mapping[str, Any]) -> str:
    """A new model's card. `methods/METHOD.md` words its `recipe`, and any `facts` that only the run knows.

    A run that adds to its parent's card names another `text` among those.
    """
    sections = TEMPLATES.get_template(f"methods/{facts.get('text', method)}.md").render(recipe=recipe, **facts)
    return _render(method, sections, recipe.license, recipe.species)


def with_results(card: str, method: str, measured: Measured) -> str:
    """A trainer's `card`, or one made here before, with the `measured` results."""
    parsed = ModelCard(card)
    return _render(method, parsed.text, parsed.data["license"], parsed.data["tags"], measured)


def _render(method: str, text: str, license: str, tags: list[str], measured: Measured | None = None) -> str:
    """The method's own sections in `text`, between the front matter and the template's."""
    parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    sections = {
        heading: body
        for heading, body in zip(parts[1::2], parts[2::2], strict=True)
        if heading not in TEMPLATE_SECTIONS
    }
    scores = [
        EvalResult(
            "keypoint-detection", data.replace(", ", "+"), data, f"{task}-{measure}", value, dataset_split="test"
        )
        for task, data, measure, value in (measured.results if measured else [])
    ]
    index = {"model_name": measured.name, "eval_results": scores} if measured else {}
    metadata = ModelCardData(library_name="zoo", pipeline_tag="keypoint-detection", license=license, tags=tags, **index)  # type: ignore[arg-type]
    facts = dict(measured, runs=runs(measured.name, method)) if measured else {}
    template = TEMPLATES.get_template("template.md")
    return template.render(metadata=metadata.to_yaml(), method=method, sections=sections, **facts)
