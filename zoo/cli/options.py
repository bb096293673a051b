"""Options that several subcommands share."""

import argparse

from zoo.formats.writing import FORMATS, PREDICTIONS
from zoo.registry import BEST_MODEL


def add_model(parser: argparse.ArgumentParser, default: str = BEST_MODEL) -> None:
    parser.add_argument("--model", default=default, help="a name, a folder or a Hub id (default: %(default)s)")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: any GPU for a model with a backbone)")


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=[*FORMATS, *PREDICTIONS], help="default: csv, coco or cvat, by the suffix of --out"
    )
