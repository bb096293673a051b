"""`zoo merge`: the shards' tables into one."""

import argparse
import sys
from pathlib import Path

from zoo.cli.annotate import summary
from zoo.jobs.merging import merge


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="the --out that the shards were given")
    parser.set_defaults(run=lambda args: print(f"{summary(merge(args.out))} Wrote {args.out}.", file=sys.stderr))
