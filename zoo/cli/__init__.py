"""The `zoo` command: one file per subcommand."""

import argparse
import sys
from collections.abc import Sequence

from zoo.cli import annotate, convert, evaluate, export, fit, merge, push, report
from zoo.errors import InputError
from zoo.registry import list_models


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="zoo", description="Facial landmarks and head pose for any species.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    annotate.define(commands.add_parser("annotate", help="landmarks on photos and videos"))
    merge.define(commands.add_parser("merge", help="join the tables of annotate's shards"))
    report.define(commands.add_parser("report", help="a page that tells whether to trust a table of results"))
    convert.define(
        commands.add_parser("convert", help="labels to another format; or the most doubtful faces, to correct")
    )
    fit.define(commands.add_parser("fit", help="a model of your own points, from a few labelled faces"))
    evaluate.define(commands.add_parser("evaluate", help="measure a model on labelled photos"))
    export.define(commands.add_parser("export", help="a model as an ONNX file"))
    push.define(commands.add_parser("push", help="upload a model to the Hugging Face Hub"))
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
