"""A job's table as bytes: each input's rows lie together, so they can be checked and moved without being parsed."""

import csv
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby, takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

UNKNOWN = -1


class Source(NamedTuple):
    """One input of a job, and its rows."""

    shard: int = 0
    stamp: int = UNKNOWN  # of the file's size and dates, which are quick to ask for
    content: int = UNKNOWN  # of its bytes, which decide when the stamp has changed
    start: int = 0  # of its rows, in bytes
    size: int = 0
    done: bool = False
    video: bool = False
    pictures: int = 0
    empty: int = 0  # pictures without a face
    faces: int = 0
    errors: int = 0


def checksum(path: str | Path, size: int = sys.maxsize, seed: int = 0) -> int:
    """The CRC-32 of the first `size` bytes."""
    with open(path, "rb", buffering=0) as stream:
        for block in _blocks(stream, size):
            seed = zlib.crc32(block, seed)
    return seed


def titles_of(table: Path) -> bytes:
    with table.open("rb") as stream:
        next(csv.reader(_lines(stream)), None)
        size = stream.tell()
        stream.seek(0)
        return stream.read(size)


def scan(table: Path, size: int = sys.maxsize) -> Iterator[tuple[str, Source]]:
    """Each file that has whole rows in the first `size` bytes, under its name in the table."""
    start = len(titles_of(table))
    with table.open("rb") as stream:
        rows = ((row, stream.tell()) for row in csv.DictReader(_lines(stream), restval=""))
        for name, group in groupby(takewhile(lambda item: item[1] <= size, rows), key=lambda item: item[0].get("file")):
            video, firsts, empty, faces, errors, end = False, 0, 0, 0, 0, start
            for row, end in group:  # noqa: B007
                status = row.get("status", "")
                video, firsts = video or bool(row.get("frame")), firsts + (row.get("face") == "0")
                empty, faces = empty + (status == "no_face"), faces + (status == "ok")
                errors += status.startswith("error")
            yield (
                name or "",
                Source(0, UNKNOWN, UNKNOWN, start, end - start, True, video, firsts + empty, empty, faces, errors),
            )
            start = end


def assemble(draft: Path, titles: bytes, sources: Iterable[Source], tables: Sequence[Path] | Path) -> None:
    """Write a table of the rows of `sources`, from one table or from each shard's."""
    with draft.open("wb") as out, ExitStack() as stack:
        out.write(titles)
        streams: dict[Path, BinaryIO] = {}
        for source in (source for source in sources if source.size):
            table = tables if isinstance(tables, Path) else tables[source.shard]
            if table not in streams:
                streams[table] = stack.enter_context(table.open("rb"))
            streams[table].seek(source.start)
            out.writelines(_blocks(streams[table], source.size))


def _blocks(stream: BinaryIO, size: int) -> Iterator[bytes]:
    while block := stream.read(min(size, 1 << 18)):
        size -= len(block)
        yield block


def _lines(stream: BinaryIO) -> Iterator[str]:
    return (line.decode(errors="replace") for line in iter(stream.readline, b""))
