"""Uploads in and results out, for the parts of the tab that take several files."""

import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import gradio as gr
from PIL import Image

from space.common import Preview, offer
from zoo import InputError
from zoo.formats.records import Record, with_images
from zoo.formats.writing import FORMATS, write_records
from zoo.media.video import is_video, length

MAX_FILES, MAX_FRAMES, MAX_SECONDS = 200, 1800, 60  # the last two for all videos together
SHOWN = 12


def checked(files: list[str] | None) -> list[str]:
    if not files:
        raise InputError("Add some photos first.")
    lengths = [_length(file) for file in files if is_video(file)]
    if (
        len(files) > MAX_FILES
        or sum(part[0] for part in lengths) > MAX_FRAMES
        or sum(part[1] for part in lengths) > MAX_SECONDS
    ):
        raise InputError(
            f"This page takes up to {MAX_FILES} files, and {MAX_SECONDS} seconds or {MAX_FRAMES:,} frames of video. "
            "For more, use the command: zoo annotate."
        )
    return list(dict.fromkeys(files))


def format_choice() -> gr.Dropdown:
    return gr.Dropdown(list(FORMATS), value="csv", label="Format")


def download(records: list[Record], form: str) -> str:
    """A CSV, or a zip of the bundle, that names the visitor's files without the server's folders."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / ("landmarks.csv" if form == "csv" else f"landmarks-{form}")
        names = _plain_names(records)
        shown = [record._replace(file=names[record.file]) for record in records] if form == "csv" else records
        write_records(shown, records[0].faces.names, out, form, home=Path(out.name))
        return offer_path(out)


def offer_path(path: Path) -> str:
    """A file, or a folder as a zip."""
    file = Path(shutil.make_archive(str(path), "zip", path)) if path.is_dir() else path
    return offer(file.name, file.read_bytes())


def gallery(records: list[Record]) -> list[tuple[Image.Image, str]]:
    """A few of the results, drawn, from the first to the last."""
    good = [record for record in records if not record.error]
    return [
        (
            Preview.of(image).draw(record.faces),
            Path(record.file).name + ("" if record.time is None else f", {record.time:.1f} s"),
        )
        for record, image in with_images(good[:: max(1, -(-len(good) // SHOWN))])
    ]


def tally(records: list[Record]) -> str:
    good, names = [record for record in records if not record.error], _plain_names(records)
    lines = [f"Found {sum(len(record.faces) for record in good):,} faces in {len(good):,} pictures."]
    lines += [f"No face found in {empty:,} of them."] if (empty := sum(not record.faces for record in good)) else []
    return "\n".join(lines + [f"{names[record.file]}: {record.error}" for record in records if record.error])


def _plain_names(records: list[Record]) -> dict[str, str]:
    names, seen = {}, Counter[str]()
    for file in dict.fromkeys(record.file for record in records):
        seen[name := Path(file).name] += 1
        names[file] = name if seen[name] == 1 else f"{Path(file).stem} ({seen[name]}){Path(file).suffix}"
    return names


def _length(file: str) -> tuple[int, float]:
    try:
        return length(file)
    except InputError:  # it gets its row later
        return 0, 0
