"""`zoo merge`: the shards' tables into one."""

import argparse
import sys
from pathlib import Path

from zoo.cli.annotate import summary
from zoo.cli.signals import interruptible
from zoo.jobs.merging import merge


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="the --out that the shards were given")
    parser.add_argument("--overwrite", action="store_true", help="replace another result that zoo wrote there")
    parser.set_defaults(run=run)


@interruptible()
def run(args: argparse.Namespace) -> None:
    print(f"{summary(merge(args.out, args.overwrite))} Wrote {args.out}.", file=sys.stderr)
