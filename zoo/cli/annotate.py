"""`zoo annotate`: photos and videos to a table, other tools' formats and drawn copies."""

import argparse
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from zoo.cli.options import add_format, add_model
from zoo.errors import InputError
from zoo.formats.writing import choose_format, outputs
from zoo.jobs.inputs import Shard, list_inputs
from zoo.jobs.job import Job, smoothed_path
from zoo.registry import from_pretrained


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="PHOTO_VIDEO_OR_FOLDER")
    add_model(parser)
    parser.add_argument("--pose", metavar="MODEL", help="add the head angles of this model, such as headpose-dog")
    parser.add_argument("--out", type=Path, help="default: landmarks.csv, or a folder named after the format")
    add_format(parser)
    parser.add_argument("--draw", type=Path, metavar="FOLDER", help="also save each input with its results drawn")
    parser.add_argument(
        "--smooth",
        type=float,
        nargs="?",
        const=0.06,
        metavar="SECONDS",
        help="also save smoothed tracks (default: %(const)s)",
    )
    parser.add_argument("--shard", metavar="I/N", help="do part I of N, from 0 (default: RANK and WORLD_SIZE)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result, and start again")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    out = args.out or Path("landmarks.csv" if args.format in (None, "csv") else f"landmarks-{args.format}")
    form, shard = choose_format(out, args.format), Shard.parse(args.shard)
    if args.smooth is not None and not 0 < args.smooth <= 10:
        raise InputError(f"--smooth takes seconds, above 0 and up to 10; got {args.smooth}")
    inputs = list_inputs(args.inputs, [*outputs(out), *filter(None, [args.draw])])
    model, pose = (name and from_pretrained(name, device=args.device) for name in (args.model, args.pose))
    if pose:
        pose.require_angles()
    with closing(Job(inputs, model, out, form, pose, args.smooth, args.draw, shard)) as job:
        progress = job.begin(args.overwrite)
        if progress.size:
            print(f"{job.table} is from this same command; doing only what is left.", file=sys.stderr)
        with tqdm(total=len(job.files), initial=progress.position.file, unit="file", disable=None, leave=False) as bar:
            for record in job.annotate(progress):
                if record.error:
                    tqdm.write(f"Skipped {record.file}: {record.error}", file=sys.stderr)
                bar.set_postfix_str("" if record.frame is None else f"frame {record.frame}", refresh=False)
                bar.update(progress.position.file - bar.n)
        if job.files and not progress.tally["photos"] + progress.tally["frames"]:
            raise InputError(f"no photo or video could be read; {job.table} has the causes")
        job.finish(progress)
    written = [job.table, *[smoothed_path(job.table)] * bool(args.smooth), *[out] * (form != "csv")]
    print(f"Wrote {' and '.join(map(str, written))}. {summary(progress.tally)}", file=sys.stderr)
    if shard.total > 1:
        print(f"When all {shard.total} shards are done, run: zoo merge {out}", file=sys.stderr)


def summary(tally: Counter[str]) -> str:
    video = f" Video frames: {tally['frames']}, of which without a face: {tally['empty frames']}."
    return (
        f"Photos: {tally['photos']}; faces: {tally['faces']}; photos without a face: {tally['empty photos']}; "
        f"unreadable: {tally['unreadable']}.{video * bool(tally['frames'])}"
    )
