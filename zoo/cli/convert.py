"""`zoo convert`: labels from one format to another, all of them or a few pictures to check."""

import argparse
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from zoo.cli.options import add_format
from zoo.cli.signals import interruptible
from zoo.errors import InputError
from zoo.formats import table
from zoo.formats.reading import is_table, read_records
from zoo.formats.records import Record
from zoo.formats.writing import PREDICTIONS, choose_format, outputs, write_records
from zoo.jobs.review import clear_sample, most_doubtful


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, help="a file or a folder, in any of the formats")
    parser.add_argument("--out", type=Path, required=True, help="a new file or folder")
    add_format(parser)
    some = parser.add_mutually_exclusive_group()
    some.add_argument("--sample", type=int, metavar="N", help="only N varied pictures, to label first")
    some.add_argument("--doubtful", type=int, metavar="N", help="only N unsure or empty pictures, to correct")
    parser.set_defaults(run=run)


@interruptible()
def run(args: argparse.Namespace) -> None:
    form = choose_format(args.out, args.format)
    if taken := [path for path in outputs(args.out) if path.is_file() or any(path.glob("*"))]:
        raise InputError(f"{taken[0]} exists; choose another --out")
    records: Iterable[Record] = _results(args, form) if form in PREDICTIONS else read_records(args.labels)
    for count, choose in ((args.sample, clear_sample), (args.doubtful, most_doubtful)):
        if count is not None:
            if count < 1:
                raise InputError(f"the number of pictures must be at least 1, got {count}")
            records = choose(records, count)
    first = next(records := iter(records), None)
    if first is None:
        raise InputError(f"{args.labels}: holds no labels")
    write_records(map(_named_like(first, args.labels), chain([first], records)), first.faces.names, args.out, form)
    print(f"Wrote {args.out}.", file=sys.stderr)


def _results(args: argparse.Namespace, form: str) -> Iterable[Record]:
    args.labels.stat()
    if not is_table(args.labels):
        raise InputError(f"{args.labels}: {form} is made from the table that zoo annotate wrote, which has the scores")
    if args.sample is not None or args.doubtful is not None:
        raise InputError(f"{form} is for whole results; to correct some faces, use a format that is read back")
    # DeepLabCut's tables need no picture, so the videos may be elsewhere.
    return read_records(args.labels) if form == "sleap" else table.read_gathered(args.labels, str)


def _named_like(first: Record, labels: Path) -> Callable[[Record], Record]:
    def checked(record: Record) -> Record:
        if record.faces.names != first.faces.names:
            raise InputError(
                f"{labels}: {record.file} has other points than {first.file}; convert each file on its own"
            )
        return record

    return checked
