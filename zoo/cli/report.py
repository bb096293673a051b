"""`zoo report`: a page that tells whether to trust a table of results."""

import argparse
import sys
from pathlib import Path

from zoo.cli.signals import interruptible
from zoo.errors import InputError
from zoo.formats.reading import is_table
from zoo.report.page import write_report


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="RESULT.csv", help="from zoo annotate")
    parser.add_argument("--out", type=Path, metavar="PAGE.html", help="default: RESULT.html, beside the table")
    parser.set_defaults(run=run)


@interruptible()
def run(args: argparse.Namespace) -> None:
    args.table.stat()
    if not is_table(args.table):
        raise InputError(f"{args.table}: a report needs the table that zoo annotate wrote, such as landmarks.csv")
    out = args.out or args.table.with_suffix(".html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: --out must be an .html file")
    write_report(args.table, out)
    print(f"Wrote {out}.", file=sys.stderr)
