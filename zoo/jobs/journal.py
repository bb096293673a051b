"""A table that is written as results come, and noted every second, so that a killed job can go on."""

import io
import os
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from zoo.formats.records import Record
from zoo.formats.table import TableWriter
from zoo.jobs.note import Note

SAVE_EVERY = 1.0  # seconds


def titles(names: Sequence[str], optional: Sequence[str]) -> bytes:
    TableWriter(text := io.StringIO(newline=""), names, optional=optional)
    return _taken(text)


def write_journal(
    note: Note, records: Iterator[Record], names: Sequence[str], content_of: Callable[[str], int]
) -> Iterator[Record]:
    """Append `records`, which keep the note's position current, and pass each on."""
    text, rows, touched, saved = io.StringIO(newline=""), bytearray(), list[str](), time.monotonic()
    writer, sources = TableWriter(text, names, titles=False, optional=note.state.optional_columns), note.sources
    touched += note.pending()[:1]
    with note.table.open("ab") as stream:
        for record in records:
            if record.file != touched[-1]:
                sources[touched[-1]] = sources[touched[-1]]._replace(done=True)
                touched.append(record.file)
            if not (source := sources[record.file]).size:
                source = source._replace(start=note.state.size + len(rows), content=content_of(record.file))
            writer.write(record)
            rows += (added := _taken(text))
            sources[record.file] = source._replace(
                size=source.size + len(added),
                done=record.frame is None,
                video=source.video or record.frame is not None,
                pictures=source.pictures + (not record.error),
                empty=source.empty + (not record.error and not record.faces),
                faces=source.faces + len(record.faces),
                errors=source.errors + bool(record.error),
            )
            if time.monotonic() >= saved + SAVE_EVERY:
                _append(note, stream, rows, touched)
                rows, touched, saved = bytearray(), touched[-1:], time.monotonic()
            yield record
        sources[touched[-1]] = sources[touched[-1]]._replace(done=True)
        _append(note, stream, rows, touched)


def _append(note: Note, stream: BinaryIO, rows: bytearray, files: list[str]) -> None:
    """Rows reach the table only with their note, so that whatever else follows them is known to be somebody's edit."""
    stream.write(rows)
    stream.flush()
    os.fsync(stream.fileno())
    note.state.size, note.state.checksum = note.state.size + len(rows), zlib.crc32(rows, note.state.checksum)
    note.log(files)


def _taken(text: io.StringIO) -> bytes:
    rows = text.getvalue().encode(errors="backslashreplace")
    text.truncate(text.seek(0))
    return rows
