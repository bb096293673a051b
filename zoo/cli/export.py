"""`zoo export`: a model as one ONNX file, for programs without PyTorch."""

import argparse
import json
import sys
from pathlib import Path
from typing import get_args

from zoo.errors import InputError
from zoo.files import atomic
from zoo.registry import DEFAULT_MODEL, from_pretrained
from zoo.runtime.engines import Precision
from zoo.runtime.graphs import runnable


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name, a folder or a Hub id (default: %(default)s)")
    parser.add_argument("--out", type=Path, required=True, help="a new .onnx file")
    parser.add_argument(
        "--precision", choices=get_args(Precision), default="auto", help="default: 8 bits, where the model has them"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import onnx

    if args.out.exists() or args.out.suffix != ".onnx":
        raise InputError(f"{args.out}: --out must be a new .onnx file")
    model = from_pretrained(args.model, device="cpu", precision=args.precision)
    if model.exported is None:
        raise InputError(f"{args.model} runs inside a backbone, which zoo does not export; selftrain-human is whole")
    quantised = model.setup.placement.quantises(model.blueprint)
    graph = onnx.load_from_string(runnable(model.blueprint, model.exported, quantised))
    outputs = [output.name for output in graph.graph.output]
    onnx.helper.set_model_props(graph, {"names": json.dumps(model.names), "card": model.card or ""})
    with atomic(args.out) as draft:
        draft.write_bytes(graph.SerializeToString())
    print(f"Wrote {args.out}, which gives {' and '.join(outputs)}.", file=sys.stderr)
