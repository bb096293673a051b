import argparse
import sys
from pathlib import Path

import trainers.public_sets
from trainers.public_sets.convert import convert
from trainers.public_sets.layouts import LAYOUTS
from zoo.errors import InputError

parser = argparse.ArgumentParser(prog="python -m trainers.public_sets", description=trainers.public_sets.__doc__)
parser.add_argument("layout", choices=LAYOUTS)
parser.add_argument("source", type=Path, help="the set's folder, or its list or labels file")
parser.add_argument("out", type=Path, help="a new folder")
parser.add_argument("--boxes-only", action="store_true", help="leave out the points and angles, for a training split")
args = parser.parse_args()
try:
    print(f"Wrote {convert(args.layout, args.source, args.out, not args.boxes_only):,} faces to {args.out}.")
except (InputError, OSError) as error:
    sys.exit(f"error: {error}")
