"""Imports run one way, wherever in a file they stand."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("zoo", "trainers", "space", "model_cards", "benchmarks")
# From the top. Each part of `zoo` imports only from those after it.
ORDER = (
    "__main__ cli __init__ evaluation report registry jobs pipeline fitting detection runtime models backbones nn "
    "store formats faces media columns geometry visibility files errors version"
)
FORBIDDEN = {
    "zoo": (*PACKAGES[1:], "tests", "gradio", "accelerate", "datasets", "scipy", "sklearn"),
    "zoo/pipeline": ("torch",),
    "zoo/detection": ("torch",),
    "zoo/store": ("torch",),
    "zoo/formats": ("torch",),
    "zoo/models": ("PIL", "zoo.faces", "zoo.store.folders", "zoo.store.hub"),
    "trainers": ("space", "gradio", "zoo.cli", "benchmarks", "tests"),
    "trainers/teachers": ("trainers.dife", "trainers.selftrain", "trainers.sgll", "trainers.loop"),
    "model_cards": ("trainers", "space"),
    "space": ("trainers", "model_cards", "accelerate", "datasets", "zoo.cli"),
}
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts): file
    for package in PACKAGES
    for file in (ROOT / package).rglob("*.py")
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', '')}.{name.name}".lstrip(".") for name in node.names)


def own_imports(module):
    """The project's files that `module` imports."""
    for name in imports(FILES[module]):
        parent = name.rpartition(".")[0]
        yield from [one for one in (name, f"{name}.__init__", parent, f"{parent}.__init__") if one in FILES][:1]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_layer_imports_nothing_that_it_must_do_without(folder):
    used = [(file.name, f"{name}.") for file in (ROOT / folder).rglob("*.py") for name in imports(file)]
    forbidden = tuple(f"{other}." for other in FORBIDDEN[folder])
    assert used
    assert [(file, name) for file, name in used if name.startswith(forbidden)] == []


def test_no_import_runs_upwards():
    def depth(module):
        return ORDER.split().index(module.split(".")[1])

    pairs = [(module, used) for module in FILES if module.startswith("zoo.") for used in own_imports(module)]
    assert ("zoo.pipeline.dife", "zoo.fitting.tuning") in pairs  # which stands inside a function
    assert [(module, used) for module, used in pairs if depth(used) < depth(module)] == []


def test_no_files_import_each_other_in_a_circle():
    order = list(TopologicalSorter({module: set(own_imports(module)) for module in FILES}).static_order())
    assert order.index("zoo.errors") < order.index("zoo.registry")
