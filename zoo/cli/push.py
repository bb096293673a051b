"""`zoo push`: one model, or every shipped one, to the Hub."""

import argparse
from pathlib import Path

from zoo.errors import InputError
from zoo.registry import SHIPPED, list_models, read
from zoo.store.hub import NAMESPACE, namespace


def define(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("model", nargs="?", help="a model's folder, or a shipped name")
    which.add_argument("--all", action="store_true", help="every shipped model")
    parser.add_argument("repo", nargs="?", help="as user/name (default: the model's name in the namespace)")
    parser.add_argument("--namespace", default=namespace(), help=f"a user or an organisation (default: ${NAMESPACE})")
    parser.add_argument("--public", action="store_true", help="let anyone see it (default: private)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if not (args.repo or args.namespace):
        raise InputError("name the repository, as user/name, or give --namespace")
    for name in list_models() if args.all else [args.model]:
        model = read(SHIPPED / name if args.all else name)
        repo = args.repo or f"{args.namespace}/{Path(name).resolve().name.removesuffix('.zip')}"
        print(model.push_to_hub(repo, private=not args.public, token=None, message="Upload with zoo"))
