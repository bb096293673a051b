"""python -m trainers.fitted --recipe faces-dog46 --data DATA --out runs/faces-dog46"""

import argparse
import sys
from pathlib import Path

from trainers.command import parse_changes
from trainers.fitted.method import fitted
from trainers.fitted.recipe import FittedRecipe
from zoo.errors import InputError

parser = argparse.ArgumentParser(prog="python -m trainers.fitted", description="Fit faces-large to a public scheme.")
parser.add_argument("--recipe", required=True, help="a shipped recipe or a TOML file")
parser.add_argument("--data", type=Path, required=True, help="the folder that holds the recipe's sources")
parser.add_argument("--out", type=Path, required=True, help="the folder in which `model` is written")
parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="change the recipe")
args = parser.parse_args()
try:
    recipe = FittedRecipe.read(args.recipe, "fitted", parse_changes(args.set))
    (args.out / "model").mkdir(parents=True, exist_ok=True)  # fails now, not after the fitting
    fitted(recipe, args.data).save_pretrained(args.out / "model")
except (InputError, OSError) as error:
    sys.exit(f"error: {error}")
print(f"The model is in {args.out / 'model'}")
