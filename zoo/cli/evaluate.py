"""`zoo evaluate`: a model's error on labelled photos, as one line of JSON."""

import argparse
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from zoo.cli.options import add_model
from zoo.errors import InputError
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.fewshot import fewshot_error, points_error
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.photos import photo_error
from zoo.evaluation.pose import pose_error, pose_steadiness, pose_turns
from zoo.evaluation.scores import score_quality
from zoo.evaluation.transfer import transfer_error
from zoo.evaluation.wild import wild_accuracy
from zoo.formats.imagefolder import Row
from zoo.pipeline.base import Pipeline
from zoo.registry import BEST_MODEL, DEFAULT_MODEL, from_pretrained


def define(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(required=True, metavar="TASK")

    def task(name: str, folders: int, measure: Callable[..., dict[str, float]], about: str) -> argparse.ArgumentParser:
        """`measure` takes the model, each folder's rows, and the value of the task's one `option`, if it has one."""
        options = tasks.add_parser(name, help=about)
        options.add_argument("folders", nargs=folders, type=Path, metavar="FOLDER")
        add_model(options, DEFAULT_MODEL if name == "fewshot" else BEST_MODEL)
        options.set_defaults(run=run, measure=measure)
        return options

    count: dict[str, Any] = {"dest": "option", "type": int, "metavar": "N", "help": "default: %(default)s"}
    task("wild", 1, wild_accuracy, "whole photos in any view: the share of heads that are wholly right")
    task("photo", 1, photo_error, "whole photos: the share of heads found, and the named points' error")
    task("scores", 1, score_quality, "how well the scores rank the worst tenth of the points")
    task("points", 1, points_error, "the error of a model that gives the set's own points, in their order")
    task("pose", 1, pose_error, "the head angles' mean absolute error")
    task("turned", 1, pose_turns, "the head angles' scale: a head with one eye hidden must be turned far")
    task("steady", 1, pose_steadiness, "the head angles' consistency, on a set without angles")
    transfer = task("transfer", 2, transfer_error, "points moved between random faces of two sets")
    transfer.add_argument("--pairs", default=600, **count)
    dense = task("dense", 2, partial(transfer_error, dense=True), "the same for all of the sets' numbered points")
    dense.add_argument("--pairs", default=100, **count)
    probe = task("probe", 2, _probe, "a regressor on the frozen embedding: fit on one set, tested on another")
    probe.add_argument("--epochs", default=300, **count)
    fewshot = task("fewshot", 2, fewshot_error, "`fit` on N faces of one set, tested on another")
    fewshot.add_argument("-n", default=10, **count)
    discover = task("discover", 2, _discover, "a model's own landmarks: regressors fit on one set, tested on another")
    discover.add_argument("--plot", dest="option", type=Path, metavar="FILE", help="save the cumulative error curves")


def _probe(model: Pipeline, fit: list[Row], test: list[Row], epochs: int) -> dict[str, float]:
    from zoo.evaluation.probe import probe_error  # which imports PyTorch

    return probe_error(model, fit, test, epochs)


def _discover(model: Pipeline, fit: list[Row], test: list[Row], plot: Path | None) -> dict[str, float]:
    if plot and (plot.exists() or plot.suffix.lower() not in (".png", ".svg", ".pdf")):
        raise InputError(f"{plot}: --plot needs a new .png, .svg or .pdf file")
    result = discovery_error(model, fit, test)
    if plot:
        result.plot(plot)
    return result.figures()


def run(args: argparse.Namespace) -> None:
    sets = [read_labelled(folder) for folder in args.folders]
    figures = args.measure(
        from_pretrained(args.model, device=args.device), *sets, *([args.option] if "option" in args else [])
    )
    print(json.dumps({name: None if math.isnan(value) else round(float(value), 3) for name, value in figures.items()}))
