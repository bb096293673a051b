"""The command line that every trainer shares."""

import argparse
import sys
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from trainers.loop import Method, R, train
from zoo.errors import InputError


def main(name: str, recipe_class: type[R], make: Callable[[R, Path | None, torch.device], Method], recipe: str, flags: tuple[str, ...] = ()) -> None:
    """Run the trainer `name`, whose default recipe is `recipe`. The keys in `flags` get options of their own."""
    parser = argparse.ArgumentParser(prog=f"accelerate launch -m trainers.{name}", description=make.__doc__)
    parser.add_argument("--recipe", default=recipe, help="a shipped recipe or a TOML file (default: %(default)s)")
    parser.add_argument(
        "--data",
        nargs="+",
        required=True,
        help="the folder that holds the recipe's sources; or your own, each a folder or Hub id, as [SPECIES=]PATH",
    )
    parser.add_argument("--out", type=Path, required=True, help="the run's folder; the same command resumes it")
    parser.add_argument("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="change the recipe")
    parser.add_argument("--save-every", type=int, default=500, metavar="STEPS", help="default: %(default)s")
    for key in flags:
        parser.add_argument(f"--{key}", dest="set", action="append", type=f"{key}={{}}".format, metavar="VALUE", help=f"--set {key}=VALUE")
    args = parser.parse_args()
    try:
        chosen, root = recipe_class.read(args.recipe, name, parse_changes(args.set)), Path(args.data[0])
        own = len(args.data) > 1 or not any((root / source.path).is_dir() for source in chosen.sources)
        if own:
            chosen = chosen.on([_source(item) for item in args.data])
        folder = train(make, chosen, None if own else root, args.out, max(1, args.save_every))
    except InputError as error:
        sys.exit(f"error: {error}")
    PartialState().print(f"The model is in {folder}")


def parse_changes(items: Iterable[str]) -> dict[str, Any]:
    """From KEY=VALUE, where a value is TOML or else plain text."""
    return {key: _value(text) for key, _, text in (item.partition("=") for item in items)}


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _source(item: str) -> tuple[str, str]:
    species, _, path = item.partition("=")
    return (species, path) if path and not Path(item).exists() else (Path(item).resolve().name, item)
