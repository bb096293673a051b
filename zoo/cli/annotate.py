"""`zoo annotate`: photos and folders to a CSV and drawn copies."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from zoo.cli.options import add_model
from zoo.errors import InputError
from zoo.formats.table import TableWriter
from zoo.images import find_images
from zoo.registry import from_pretrained

DRAWABLE = (".jpg", ".jpeg", ".png", ".webp")


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="PHOTO_OR_FOLDER")
    add_model(parser)
    parser.add_argument("--out", type=Path, default=Path("landmarks.csv"), help="the CSV (default: %(default)s)")
    parser.add_argument("--draw", type=Path, metavar="FOLDER", help="also save each photo with its points drawn")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier CSV and drawings")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    photos = _photos(args.inputs, args.draw)
    drawings = _drawing_paths(photos, args.draw) if args.draw else {}
    _check_outputs([args.out, *drawings.values()], photos, args.overwrite)
    model, tally = from_pretrained(args.model, device=args.device), Counter[str]()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with args.out.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
        table = TableWriter(stream, model.names)
        results = zip(photos, model.annotate_many(photos, errors="yield"), strict=True)
        for photo, result in tqdm(results, total=len(photos), unit="photo", disable=None, leave=False):
            table.write(str(photo), result)
            if isinstance(result, InputError):
                tally["unreadable"] += 1
                tqdm.write(f"Skipped {result}", file=sys.stderr)
                continue
            tally.update(faces=len(result), empty=len(result) == 0)
            if drawings:
                drawings[photo].parent.mkdir(parents=True, exist_ok=True)
                result.draw(photo).save(drawings[photo], quality=92)
    print(
        f"Wrote {args.out}. Photos: {len(photos)}; faces: {tally['faces']}; "
        f"photos without a face: {tally['empty']:d}; unreadable: {tally['unreadable']}.",
        file=sys.stderr,
    )
    if tally["unreadable"] == len(photos):
        raise InputError("no photo could be read")


def _photos(inputs: list[Path], drawings: Path | None) -> list[Path]:
    """Each photo once, in order. Earlier drawings inside an input folder are not photos."""
    photos: dict[Path, Path] = {}
    for path in inputs:
        path.stat()  # a mistyped name stops the run before it writes anything
        found = find_images(path) if path.is_dir() else [path]
        if drawings and path.resolve() in drawings.resolve().parents:
            earlier = path / drawings.resolve().relative_to(path.resolve())
            found = [photo for photo in found if not photo.is_relative_to(earlier)]
        if not found:
            raise InputError(f"{path}: the folder holds no photos")
        for photo in found:
            photos.setdefault(Path(os.path.abspath(photo)), photo)
    return list(photos.values())


def _drawing_paths(photos: list[Path], folder: Path) -> dict[Path, Path]:
    """Subfolders and suffixes are kept, so that photos of one name do not collide."""
    root = os.path.commonpath([os.path.abspath(photo.parent) for photo in photos])
    return {
        photo: folder / (os.path.relpath(photo, root) + ("" if photo.suffix.lower() in DRAWABLE else ".drawn.jpg"))
        for photo in photos
    }


def _check_outputs(outputs: list[Path], photos: list[Path], overwrite: bool) -> None:
    if outputs[0].suffix.lower() != ".csv":
        raise InputError(f"{outputs[0]}: --out must be a .csv file")
    existing = [path for path in outputs if path.exists()]
    originals = {photo.resolve() for photo in photos} if existing else set()
    for path in existing:
        if path.resolve() in originals:
            raise InputError(f"{path} is one of the inputs; choose another place for the results")
    if existing and not overwrite:
        raise InputError(f"{existing[0]} exists; choose another name, or pass --overwrite")
