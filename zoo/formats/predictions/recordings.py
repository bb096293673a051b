"""A set of files for each video, and one for all the photos."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from zoo.errors import InputError
from zoo.formats.bundle import unique_stems
from zoo.formats.records import Record

PHOTOS = "photos"


class Recording(NamedTuple):
    video: str | None  # None for the photos
    records: list[Record]  # a video's are in the order of their frames


# Takes the points' names, a folder to fill and where its files will lie, and names each file by how its name ends.
Writer = Callable[[Recording, Sequence[str], Path, Path], dict[str, Path]]


def write_each(write: Writer, records: Iterable[Record], names: Sequence[str], folder: Path, home: Path) -> None:
    """One video is in memory at a time, so its files are named only once all the videos are known."""
    written: list[tuple[str | None, dict[str, Path]]] = []
    folder.mkdir()
    for number, recording in enumerate(_recordings(records)):
        files = write(recording, names, folder, home).items()
        written.append((recording.video, {end: file.rename(folder / f".{number}{end}") for end, file in files}))
    if not written:
        raise InputError("there is nothing to export: no photo or frame could be read")
    videos = [(Path(video).absolute(), None) for video, _ in written if video]
    stems = unique_stems(videos, taken=[PHOTOS] * (len(written) - len(videos)))
    for video, drafts in written:
        stem = next(stems) if video else PHOTOS
        for end, draft in drafts.items():
            draft.rename(folder / f"{stem}{end}")


def _recordings(records: Iterable[Record]) -> Iterator[Recording]:
    photos: list[Record] = []
    good = (record for record in records if not record.error)
    for video, group in groupby(good, key=lambda record: None if record.frame is None else record.file):
        if video:
            yield Recording(video, list(group))
        else:
            photos += group
    if photos:
        yield Recording(None, photos)
