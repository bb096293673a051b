"""A table that is written as results come, with a hidden note beside it from which a killed job goes on."""

import io
import os
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from zoo.errors import InputError
from zoo.files import atomic
from zoo.formats.records import Record
from zoo.formats.table import TableWriter
from zoo.jobs.stream import Position

FORMAT_VERSION = 1
SAVE_EVERY = 1.0  # seconds


class Progress(BaseModel):
    format_version: int = FORMAT_VERSION
    job: str  # a digest of the inputs, the models and the options
    size: int = 0  # of the table's rows that are safely on disk, in bytes
    checksum: int = 0  # their CRC-32
    position: Position = Position()
    tally: Counter[str] = Counter()
    annotated: bool = False
    finished: bool = False  # with every copy made, too

    @classmethod
    def of(cls, table: Path) -> Self | None:
        try:
            return cls.model_validate_json(note_path(table).read_bytes()) if table.exists() else None
        except (FileNotFoundError, ValidationError):
            return None

    def save(self, table: Path) -> None:
        with atomic(note_path(table)) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    def matches(self, table: Path) -> bool:
        """Whether the table's rows are still those that the job wrote."""
        checksum, left = 0, self.size
        with table.open("rb") as stream:
            while block := stream.read(min(left, 1 << 20)):
                checksum, left = zlib.crc32(block, checksum), left - len(block)
            return (checksum, left) == (self.checksum, 0) and not (self.annotated and stream.read(1))


def note_path(table: Path) -> Path:
    return table.with_name(f".{table.name}.job")


def write_journal(table: Path, progress: Progress, records: Iterator[Record], names: Sequence[str]) -> Iterator[Record]:
    """Append `records`, which keep `progress.position` current, and pass each on. Rows past the last note go."""
    if progress.format_version > FORMAT_VERSION:
        raise InputError(f"{table}: a newer zoo began this table; upgrade to resume it")
    progress.save(table)
    text, saved = io.StringIO(newline=""), time.monotonic()
    writer = TableWriter(text, names, titles=progress.size == 0)
    with table.open("ab") as stream:

        def append() -> None:
            rows = text.getvalue().encode(errors="backslashreplace")
            text.truncate(text.seek(0))
            stream.write(rows)
            stream.flush()
            progress.size = progress.size + len(rows)
            progress.checksum = zlib.crc32(rows, progress.checksum)

        stream.truncate(progress.size)
        append()
        for record in records:
            writer.write(record)
            append()
            kind = "unreadable" if record.error else "photos" if record.frame is None else "frames"
            progress.tally.update({kind: 1, "faces": len(record.faces), f"empty {kind}": int(not record.faces)})
            if time.monotonic() > saved + SAVE_EVERY:
                os.fsync(stream.fileno())
                progress.save(table)
                saved = time.monotonic()
            yield record
        os.fsync(stream.fileno())
    progress.annotated = True
    progress.save(table)
