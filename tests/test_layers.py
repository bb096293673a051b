"""Imports run one way: the Space and the trainers use `zoo`, and nothing uses them."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OUTSIDE = (
    "trainers",
    "space",
    "model_cards",
    "benchmarks",
    "tests",
    "gradio",
    "accelerate",
    "datasets",
    "scipy",
    "sklearn",
)
FORBIDDEN = {
    "zoo": OUTSIDE,
    "zoo/runtime": ("zoo.models", "zoo.registry", "zoo.formats"),
    "zoo/backbones": ("zoo.models", "zoo.registry"),
    "zoo/models": ("zoo.cli", "zoo.jobs", "zoo.evaluation", "zoo.formats"),
    "zoo/formats": ("zoo.cli", "zoo.jobs", "zoo.models", "zoo.registry", "torch"),
    "zoo/jobs": ("zoo.cli",),
    "trainers": ("space", "gradio", "zoo.cli", "benchmarks", "tests"),
    "trainers/teachers": ("trainers.dife", "trainers.selftrain", "trainers.sgll", "trainers.loop"),
    "model_cards": ("trainers", "space"),
    "space": ("trainers", "model_cards", "accelerate", "datasets", "zoo.cli"),
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', '')}.{name.name}.".lstrip(".") for name in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_layer_imports_nothing_from_above(folder):
    used = [(file.name, name) for file in (ROOT / folder).rglob("*.py") for name in imports(file)]
    assert used
    assert [
        (file, name) for file, name in used if name.startswith(tuple(f"{other}." for other in FORBIDDEN[folder]))
    ] == []
