"""The command line that every trainer shares."""

import argparse
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from trainers.loop import Method, train
from trainers.recipe import Recipe
from zoo.errors import InputError
from zoo.store.hub import check_login, upload

type Make[R] = Callable[[R, Path | None, torch.device], Method]


def main[R: Recipe](name: str, recipe_class: type[R], make: Make[R], recipe: str, flags: tuple[str, ...] = ()) -> None:
    """Run the trainer `name`, whose default recipe is `recipe`. The keys in `flags` get options of their own."""
    parser = shared_options(name, make.__doc__, recipe)
    add_flags(parser, flags)
    args = parser.parse_args()
    with running(args):
        chosen, root = chosen_recipe(args, recipe_class, name)
        deliver(train(make, chosen, root, args.out, max(1, args.save_every)), args.push_to_hub, args.public)


def add_flags(parser: argparse.ArgumentParser, keys: Iterable[str]) -> None:
    for key in keys:
        option: dict[str, Any] = {"dest": "set", "action": "append", "type": f"{key}={{}}".format}
        parser.add_argument(f"--{key}", metavar="VALUE", help=f"--set {key}=VALUE", **option)


def shared_options(name: str, description: str | None, recipe: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"accelerate launch -m trainers.{name}", description=description)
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
    parser.add_argument("--push-to-hub", metavar="REPO", help="upload the finished model, as user/name")
    parser.add_argument("--public", action="store_true", help="let anyone see the upload (default: private)")
    return parser


@contextmanager
def running(args: argparse.Namespace) -> Iterator[None]:
    """Bad input ends the command with one line."""
    try:
        if args.push_to_hub:
            check_login(args.push_to_hub)
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    PartialState().destroy_process_group()


def chosen_recipe[R: Recipe](args: argparse.Namespace, recipe_class: type[R], name: str) -> tuple[R, Path | None]:
    """The recipe, and the folder that its sources are in, unless they are the user's own."""
    recipe, root = recipe_class.read(args.recipe, name, parse_changes(args.set)), Path(args.data[0])
    if len(args.data) > 1 or not any((root / source.path).is_dir() for source in recipe.sources):
        return recipe.on([_source(item) for item in args.data], keep=parse_changes(args.set)), None
    return recipe, root


def deliver(folder: Path, repo: str | None, public: bool) -> None:
    state = PartialState()
    state.print(f"The model is in {folder}" + f", from {state.num_processes} processes" * (state.num_processes > 1))
    if repo and state.is_main_process:
        try:
            print(f"Pushed to {upload(folder, repo, private=not public)}")
        except InputError as error:
            raise InputError(
                f"{error}\nThe model is safe in {folder}; the same command pushes it, with no more training"
            ) from None


def parse_changes(items: Iterable[str]) -> dict[str, Any]:
    """From KEY=VALUE, where a value is TOML or else plain text."""
    return {key: _value(text) for key, _, text in (item.partition("=") for item in items)}


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return None if text == "none" else text


def _source(item: str) -> tuple[str, str]:
    species, _, path = item.partition("=")
    return (species, path) if path and not Path(item).exists() else (Path(item).resolve().name, item)
