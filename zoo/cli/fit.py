"""`zoo fit`: a labels file to a model folder."""

import argparse
import sys
from pathlib import Path

from zoo.cli.options import add_model
from zoo.errors import InputError
from zoo.pipeline.fitted import FittedPipeline
from zoo.registry import from_pretrained


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", nargs="+", type=Path, help="files or folders, in any of the formats")
    add_model(parser)
    parser.add_argument("--out", type=Path, required=True, help="the new model's folder")
    parser.add_argument("--mirror", nargs=2, action="append", metavar="NAME", help="a left/right pair; may be repeated")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if args.out.exists() and any(args.out.iterdir()):
        raise InputError(f"{args.out} is not empty; choose another --out")
    args.out.mkdir(parents=True, exist_ok=True)  # fails now, not after the fitting
    base = from_pretrained(args.model, device=args.device)
    model = base.fit(args.labels, args.mirror)
    model.save_pretrained(args.out)
    if isinstance(model, FittedPipeline):
        print(model.report)
    print(f"Wrote {args.out}, with the points {', '.join(model.names)}.", file=sys.stderr)
