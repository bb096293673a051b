"""Export the weightless graphs that the shipped models lack, and delete those that none uses.

python -m trainers.graphs [--again PATTERN ...]
"""

import argparse
from fnmatch import fnmatch

from zoo.files import atomic
from zoo.registry import SHIPPED, from_pretrained, list_models
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.export import export, template
from zoo.runtime.graphs import SHIPPED_GRAPHS, graph_name


def wanted() -> dict[str, tuple[Blueprint, str]]:
    """By the name of its file, a network and the method of each graph."""
    models = (from_pretrained(SHIPPED / name, device="cpu") for name in list_models())
    return {
        graph_name(blueprint, method): (blueprint, method)
        for model in models
        for blueprint in model.blueprints
        for method in template(blueprint).signatures()
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m trainers.graphs", description=__doc__)
    parser.add_argument("--again", nargs="+", default=[], metavar="PATTERN", help="also those such as 'dife-*'")
    patterns, graphs = parser.parse_args().again, wanted()
    for path in SHIPPED_GRAPHS.glob("*.onnx"):
        if path.name not in graphs:
            path.unlink()
    for name, (blueprint, method) in graphs.items():
        if not (SHIPPED_GRAPHS / name).exists() or any(fnmatch(name, pattern) for pattern in patterns):
            with atomic(SHIPPED_GRAPHS / name) as draft:
                draft.write_bytes(export(blueprint, method))
            print(f"Wrote {name}", flush=True)


if __name__ == "__main__":
    main()
