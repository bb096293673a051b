"""`zoo evaluate`: a model's error on labelled photos, as one line of JSON."""

import argparse
import json
import math
from pathlib import Path

from zoo.cli.options import add_model
from zoo.errors import InputError
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.fewshot import fewshot_error
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.photos import photo_error
from zoo.evaluation.pose import pose_error, pose_steadiness
from zoo.evaluation.probe import probe_error
from zoo.evaluation.transfer import transfer_error
from zoo.formats.imagefolder import Row
from zoo.models.base import Model
from zoo.registry import from_pretrained


def define(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(required=True, metavar="TASK")

    photo = tasks.add_parser("photo", help="whole photos: the share of heads found, and the named points' error")
    photo.add_argument("folders", nargs=1, type=Path, metavar="FOLDER")
    photo.set_defaults(measure=lambda model, sets, _: photo_error(model, *sets))

    transfer = tasks.add_parser("transfer", help="points moved between random faces of two sets")
    transfer.add_argument("folders", nargs=2, type=Path, metavar="FOLDER")
    transfer.add_argument("--pairs", type=int, default=600, help="default: %(default)s")
    transfer.set_defaults(measure=lambda model, sets, args: transfer_error(model, sets[0], sets[1], args.pairs))

    probe = tasks.add_parser("probe", help="a regressor on the frozen embedding: fit on one set, tested on another")
    probe.add_argument("folders", nargs=2, type=Path, metavar="FOLDER")
    probe.add_argument("--epochs", type=int, default=300, help="default: %(default)s")
    probe.set_defaults(measure=lambda model, sets, args: probe_error(model, sets[0], sets[1], args.epochs))

    fewshot = tasks.add_parser("fewshot", help="`fit` on a few faces of one set, tested on another")
    fewshot.add_argument("folders", nargs=2, type=Path, metavar="FOLDER")
    fewshot.add_argument("-n", type=int, default=10, help="how many faces (default: %(default)s)")
    fewshot.set_defaults(measure=lambda model, sets, args: fewshot_error(model, sets[0], sets[1], args.n))

    discover = tasks.add_parser(
        "discover", help="a model's own landmarks: regressors fit on one set, tested on another"
    )
    discover.add_argument("folders", nargs=2, type=Path, metavar="FOLDER")
    discover.add_argument("--plot", type=Path, metavar="FILE", help="save the cumulative error curves")
    discover.set_defaults(measure=_discover)

    pose = tasks.add_parser("pose", help="the head angles' mean absolute error")
    pose.add_argument("folders", nargs=1, type=Path, metavar="FOLDER")
    pose.set_defaults(measure=lambda model, sets, _: pose_error(model, *sets))

    steady = tasks.add_parser("steady", help="the head angles' consistency, on a set without angles")
    steady.add_argument("folders", nargs=1, type=Path, metavar="FOLDER")
    steady.set_defaults(measure=lambda model, sets, _: pose_steadiness(model, *sets))

    for task in (photo, transfer, probe, fewshot, discover, pose, steady):
        add_model(task)
    parser.set_defaults(run=run)


def _discover(model: Model, sets: list[list[Row]], args: argparse.Namespace) -> dict[str, float]:
    if args.plot and (args.plot.exists() or args.plot.suffix.lower() not in (".png", ".svg", ".pdf")):
        raise InputError(f"{args.plot}: --plot needs a new .png, .svg or .pdf file")
    result = discovery_error(model, *sets)
    if args.plot:
        result.plot(args.plot)
    return result.figures()


def run(args: argparse.Namespace) -> None:
    sets = [read_labelled(folder) for folder in args.folders]
    figures = args.measure(from_pretrained(args.model, device=args.device), sets, args)
    print(json.dumps({name: None if math.isnan(value) else round(float(value), 3) for name, value in figures.items()}))
