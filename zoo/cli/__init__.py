"""The `zoo` command: one file per subcommand, of which only the chosen one is imported."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence

from zoo.errors import InputError
from zoo.registry import list_models

COMMANDS = {
    "annotate": "landmarks on photos and videos",
    "merge": "join the tables of annotate's shards",
    "report": "a page that tells whether to trust a table of results",
    "convert": "labels to another format; or a few pictures, to label or correct",
    "fit": "a model of your own points, from a few labelled faces",
    "evaluate": "measure a model on labelled photos",
    "export": "a model as an ONNX file",
    "push": "upload a model to the Hugging Face Hub",
}


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours, so its modules need never be collected, at the exit least of all
        arguments = sys.argv[1:]
        gc.freeze()
    parser = argparse.ArgumentParser(prog="zoo", description="Facial landmarks and head pose for any species.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        if name in arguments[:1]:
            importlib.import_module(f"zoo.cli.{name}").define(command)
    commands.add_parser("list", help="the shipped models").set_defaults(run=lambda _: print(*list_models(), sep="\n"))
    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"error: {cause}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
