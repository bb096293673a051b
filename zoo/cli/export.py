"""`zoo export`: a model and its finder as ONNX files, for programs without PyTorch."""

import argparse
import json
import sys
from pathlib import Path
from typing import get_args

from zoo.errors import InputError
from zoo.files import atomic
from zoo.pipeline.base import Pipeline
from zoo.pipeline.small_faces import SmallFacesPipeline
from zoo.registry import DEFAULT_MODEL, from_pretrained
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.engines import Precision


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name, a folder or a Hub id (default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, help="a new .onnx file; the finder goes beside it")
    parser.add_argument(
        "--precision", choices=get_args(Precision), default="auto", help="default: 8 bits, where the model has them"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import onnx

    from zoo.runtime.standalone import standalone

    if args.out.exists() or args.out.suffix != ".onnx":
        raise InputError(f"{args.out}: --out must be a new .onnx file")
    model = from_pretrained(args.model, device="cpu", precision=args.precision)
    if not (parts := {args.out.with_suffix(suffix): part for suffix, part in _parts(model).items()}):
        raise InputError(
            f"{args.model} cannot be exported, since it runs inside a backbone or another model. "
            "faces-small can, and so can what trainers.adapt makes of a fitted model"
        )
    for path in filter(Path.exists, parts):
        raise InputError(f"{path} exists, where the finder would go; move it away, or choose another --out")
    notes = {"names": json.dumps(model.names), "config": model.config.model_dump_json(), "card": model.card or ""}
    for path, (blueprint, methods) in parts.items():
        graph = standalone(blueprint, methods, model.setup.placement.quantises(blueprint))
        onnx.helper.set_model_props(graph, notes)
        with atomic(path) as draft:
            draft.write_bytes(graph.SerializeToString())
        print(f"Wrote {path}, which gives {', '.join(output.name for output in graph.graph.output)}.", file=sys.stderr)


def _parts(model: Pipeline) -> dict[str, tuple[Blueprint, list[str]]]:
    """By the suffix of its file, a network and the methods that it runs in turn."""
    if isinstance(model, SmallFacesPipeline):
        return {
            ".onnx": (model.blueprint, ["features", "read"]),
            ".finder.onnx": (model.blueprint, ["finder.features", "scan"]),
        }
    if model.exported is None:
        return {}
    finder = {} if model.finds_heads else {".finder.onnx": _parts(model.setup.load("finder"))[".onnx"]}
    return {".onnx": (model.blueprint, [model.exported])} | finder
