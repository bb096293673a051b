"""`zoo annotate`: photos and videos to a table, other tools' formats and drawn copies."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from zoo.cli.options import add_format, add_model
from zoo.cli.signals import interruptible
from zoo.errors import InputError
from zoo.faces import KINDS
from zoo.formats.writing import choose_format
from zoo.jobs.job import Job
from zoo.jobs.note import Note
from zoo.jobs.request import Request, Shard, smoothed_path
from zoo.media.images import URL
from zoo.pipeline.base import Pipeline
from zoo.pipeline.smoothing import require_window
from zoo.registry import from_pretrained


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="PHOTO_VIDEO_OR_FOLDER")
    add_model(parser)
    parser.add_argument("--pose", metavar="MODEL", help="take the head angles from this model, such as headpose-dog")
    heads = parser.add_mutually_exclusive_group()
    heads.add_argument("--finder", metavar="NAME", help="find the heads with this model (default: the model's own)")
    heads.add_argument("--boxes", type=Path, metavar="TABLE", help="take the heads from this CSV, and find none")
    parser.add_argument(
        "--only", nargs="+", action="extend", default=[], choices=KINDS, metavar="KIND", help="keep only: %(choices)s"
    )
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
    parser.add_argument("--every-frame", action="store_true", help="search each frame of a video, and follow no head")
    parser.add_argument("--shard", metavar="I/N", help="do part I of N, from 0 (default: RANK and WORLD_SIZE)")
    parser.add_argument("--overwrite", action="store_true", help="start again, and replace what zoo wrote before")
    parser.set_defaults(run=run)


@interruptible()
def run(args: argparse.Namespace) -> None:
    out = args.out or Path("landmarks.csv" if args.format in (None, "csv") else f"landmarks-{args.format}")
    form, shard = choose_format(out, args.format), Shard.parse(args.shard)
    require_window(args.smooth, "--smooth")
    for path in args.inputs:
        if URL.match(str(path)) and not path.exists():
            raise InputError("zoo opens no URLs; download the file, and give its path")
        path.stat()  # a mistyped name stops the run before it loads or writes anything
    model = from_pretrained(args.model, finder=args.finder, device=args.device)
    pose = args.pose and from_pretrained(args.pose, device=args.device)
    request = Request(
        args.inputs,
        model,
        out,
        form,
        pose,
        boxes=args.boxes,
        only=frozenset(args.only),
        smooth=args.smooth,
        draw=args.draw,
        shard=shard,
        every_frame=args.every_frame,
        described=_described(args, model, pose),
    )
    request.table.parent.mkdir(parents=True, exist_ok=True)
    with Note.held(request.table, shard.number) as note:
        job = Job(request, note)
        for line in job.left_out.lines():
            print(line, file=sys.stderr)
        job.begin(args.overwrite)
        _annotate(job)
        tally = note.tally()
        if tally["unreadable"] and not tally["photos"] + tally["frames"]:
            raise InputError(f"no photo or video could be read; {request.table} has the causes")
        try:
            job.finish()
        except InputError as error:
            raise InputError(f"{error}\n{request.table} itself is up to date") from None
    written = [request.table, *[smoothed_path(request.table)] * bool(args.smooth), *[out] * (form != "csv")]
    left_out = f" Left out, as named above: {len(job.left_out):,}." * bool(job.left_out)
    print(f"Wrote {' and '.join(map(str, written))}. {summary(tally)}{left_out}", file=sys.stderr)
    if shard.total > 1:
        print(f"When all {shard.total} shards are done, run: zoo merge {out}", file=sys.stderr)


def _described(args: argparse.Namespace, model: Pipeline, pose: Pipeline | None) -> list[str]:
    """The options that decide the rows."""
    options = {
        "--model": f"{args.model} (digest {model.fingerprint()[:12]})",
        "--pose": pose and f"{args.pose} (digest {pose.fingerprint()[:12]})",
        "--finder": args.finder and f"{args.finder} (digest {str(model.finder_fingerprint())[:12]})",
        "--boxes": args.boxes,
        "--only": " ".join(sorted(args.only)),
    }
    return [f"{option} {value}" for option, value in options.items() if value] + ["--every-frame"] * args.every_frame


def _annotate(job: Job) -> None:
    position, count = job.note.state.position, len(job.note.pending())
    if job.kept or job.dropped:
        dropped = f"; no longer among the inputs, and taken out: {job.dropped:,}" * bool(job.dropped)
        print(f"Updating {job.note.table}. Files kept: {job.kept:,}; to do: {count:,}{dropped}.", file=sys.stderr)
    with tqdm(total=count, unit="file", disable=None, leave=False) as bar:
        for record in job.annotate():
            if record.error:
                tqdm.write(f"Skipped {record.file}: {record.error}", file=sys.stderr)
            bar.set_postfix_str("" if record.frame is None else f"frame {record.frame}", refresh=False)
            bar.update(position.file - bar.n)


def summary(tally: Counter[str]) -> str:
    video = f" Video frames: {tally['frames']}, of which without a face: {tally['empty frames']}."
    return (
        f"Photos: {tally['photos']}; faces: {tally['faces']}; photos without a face: {tally['empty photos']}; "
        f"unreadable: {tally['unreadable']}.{video * bool(tally['frames'])}"
    )
