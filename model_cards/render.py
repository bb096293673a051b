"""From a model's own sections, and any measured results, to Markdown with the Hub's front matter."""

import re
from pathlib import Path

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Template
from pydantic import BaseModel

HERE = Path(__file__).parent
TEMPLATE_SECTIONS = ("Use", "Limits", "Results", "Retraining")


class Measured(BaseModel):
    name: str
    fingerprint: str
    results: list[tuple[str, str, str, float]]  # task, data, measure, value


def render(
    method: str, sections: dict[str, str], license: str, tags: list[str], measured: Measured | None = None
) -> str:
    scores = [
        EvalResult(
            "keypoint-detection", data.replace(", ", "+"), data, f"{task}-{measure}", value, dataset_split="test"
        )
        for task, data, measure, value in (measured.results if measured else [])
    ]
    index = {"model_name": measured.name, "eval_results": scores} if measured else {}
    metadata = ModelCardData(library_name="zoo", pipeline_tag="keypoint-detection", license=license, tags=tags, **index)  # type: ignore[arg-type]
    template = Template((HERE / "template.md").read_text(encoding="utf-8"))
    return template.render(metadata=metadata.to_yaml(), method=method, sections=sections, **dict(measured or {}))


def with_results(card: str, method: str, measured: Measured) -> str:
    """A trainer's `card`, or one made here before, with the `measured` results."""
    parsed = ModelCard(card)
    parts = re.split(r"^## (.*)\n", parsed.text, flags=re.MULTILINE)
    sections = {
        heading: text
        for heading, text in zip(parts[1::2], parts[2::2], strict=True)
        if heading not in TEMPLATE_SECTIONS
    }
    return render(method, sections, parsed.data["license"], parsed.data["tags"], measured)
