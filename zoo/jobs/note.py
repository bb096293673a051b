"""The hidden note beside a job's table: which rows came from which input, and which files zoo wrote.

It is JSON Lines, and each line amends those before it. So keeping it costs the same at the last photo as at the first.
"""

import csv
import io
import json
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel

from zoo.columns import optional_columns
from zoo.errors import InputError
from zoo.files import scratch
from zoo.formats.table import as_read
from zoo.jobs.rows import Source, assemble, checksum, scan, titles_of
from zoo.jobs.stream import Position

FORMAT_VERSION = 2
PER_LINE = 1000  # entries, when the note is written anew


class State(BaseModel):
    format_version: int = FORMAT_VERSION
    job: str = ""  # a digest of the models, and of the options that decide the rows
    listing: str = ""  # a digest of the inputs and their shards, on which all shards must agree
    kinds: bool = False  # whether the table has that column
    angle_scores: bool = False  # likewise
    size: int = 0  # of the table's rows that are safely on disk, in bytes
    checksum: int = 0  # their CRC-32
    position: Position = Position()  # within the video that is begun
    finished: bool = False  # with every copy made, too
    smoothed: bool = False
    made_by: list[str] = []  # for people to read: each zoo that wrote rows, the models and the options
    left_out: list[str] = []  # likewise, what the latest run passed over

    @property
    def optional_columns(self) -> list[str]:
        return optional_columns(self.angle_scores, self.kinds)


class Copy(NamedTuple):
    """A file that was made from the table."""

    digest: str  # of its bytes as written; "" where that is not known
    origin: str  # what it was made from; "" for an earlier result's


class Note:
    def __init__(self, table: Path, shard: int = 0, path: Path | None = None) -> None:
        """The note of `table`, or a blank one."""
        self.table, self.shard, self.path = table, shard, path or table.with_name(f".{table.name}.job")
        self.state = State()
        self.sources: dict[str, Source] = {}  # every shard's, in order
        self.copies = defaultdict[str, dict[str, Copy]](dict)  # by the output that they belong to, then by name
        if self.path.exists():
            self._load()

    @classmethod
    @contextmanager
    def held(cls, table: Path, shard: int = 0) -> Iterator[Self]:
        """For this process alone."""
        lock = FileLock(table.with_name(f".{table.name}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{table}: another run is writing it now") from None
        try:
            if (upcoming := _upcoming(table)).exists():  # a run was killed in `rewrite`
                note = cls(table, shard, upcoming)
                if table.exists() and table.stat().st_size == note.state.size and note.is_intact():
                    upcoming.replace(upcoming.with_suffix(".job"))
                upcoming.unlink(missing_ok=True)
            yield cls(table, shard)
        finally:
            lock.release()

    def pending(self) -> list[str]:
        """This shard's inputs that are not done. A video that is begun comes first."""
        waiting = (file for file, source in self.sources.items() if source.shard == self.shard and not source.done)
        return sorted(waiting, key=lambda file: not self.sources[file].size)

    def tally(self) -> Counter[str]:
        tally = Counter[str]()
        for source in self.sources.values():
            kind = "frames" if source.video else "photos"
            tally[kind] += source.pictures
            tally[f"empty {kind}"] += source.empty
            tally["faces"] += source.faces
            tally["unreadable"] += bool(source.errors)
        return tally

    def is_intact(self) -> bool:
        """Whether the table is there, and holds only what the job wrote."""
        size = self.state.size
        if not (self.state.job and self.table.is_file()) or self.table.is_symlink() or self.table.stat().st_size < size:
            return False
        with self.table.open("rb") as stream:
            stream.seek(size)
            return checksum(self.table, size) == self.state.checksum and self._is_own(stream.read())

    def require_intact(self) -> None:
        if os.path.lexists(self.table) and not self.is_intact():
            raise InputError(
                f"{self.table} was not written by zoo, or has been changed since; move it away, or choose another --out"
            )

    def start_afresh(self, state: State) -> None:
        """The copies are still zoo's to replace, but no longer up to date."""
        self.state = state
        for copies in self.copies.values():
            copies.update({name: copy._replace(origin="") for name, copy in copies.items()})

    def log(self, files: Iterable[str] = (), copies: Iterable[tuple[str, str, Copy]] = ()) -> None:
        """Add `copies`; and put down the state, with what is now known of `files`."""
        copies = list(copies)
        for output, name, copy in copies:
            self.copies[output][name] = copy
        with self.path.open("a", encoding="utf-8") as stream:
            sources = [(file, self.sources[file]) for file in files]
            stream.write(_line(state=self.state.model_dump(), sources=sources) if sources else _line(copies=copies))

    def save(self) -> None:
        with scratch(self.table.parent) as folder:
            self._write(folder / "note").replace(self.path)

    def rewrite(self, titles: bytes, parts: Sequence[Path] = ()) -> None:
        """Make the table anew from the sources' rows, in order, which are in it or in the shards' `parts`."""
        files = sorted(self.sources, key=lambda file: not self.sources[file].done)  # a begun video goes on at the end
        with scratch(self.table.parent) as folder:
            assemble(draft := folder / "table", titles, (self.sources[file] for file in files), parts or self.table)
            size = len(titles)
            for file in files:
                source = self.sources[file]
                self.sources[file] = source._replace(start=size, shard=0 if parts else source.shard)
                size += source.size
            self.state.size, self.state.checksum = size, checksum(draft)
            with draft.open("ab") as stream:
                os.fsync(stream.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(self.table, draft)
            # Two files cannot be replaced at once, so both notes are there while the table is.
            self._write(folder / "note").replace(_upcoming(self.table))
            draft.replace(self.table)
            _upcoming(self.table).replace(self.path)

    def is_in_order(self) -> bool:
        """Whether `rewrite` would leave the table as it is."""
        size = len(titles_of(self.table))
        for source in (source for source in self.sources.values() if source.size):
            if source.start != size:
                return False
            size += source.size
        return size == self.table.stat().st_size

    def _is_own(self, tail: bytes) -> bool:
        """Whether bytes past the noted size are the rows that a killed job was just writing."""
        rows = list(csv.reader(io.StringIO(tail.rstrip(b"\0").decode(errors="ignore"), newline="")))
        if not rows or self.state.finished:
            return not tail
        width = len(next(csv.reader([titles_of(self.table).decode(errors="ignore")])))
        if not all(rows) or any(len(row) != width for row in rows[: len(rows) - (not tail.endswith(b"\n"))]):
            return False
        if self.state.format_version == 1:  # which does not list its inputs
            return True
        due, names = set(map(as_read, self.pending()[: len(rows) + 1])), [row[0] for row in rows]
        return set(names[:-1]) <= due and any(name.startswith(names[-1]) for name in due)

    def _load(self) -> None:
        with self.path.open("rb") as stream, suppress(ValueError, TypeError, AttributeError):  # up to a cut-off line
            for entry in map(json.loads, stream):
                version = entry.get("format_version", FORMAT_VERSION)
                if version > FORMAT_VERSION:
                    self.state.format_version = version
                    break
                if version == 1 or "state" in entry:
                    self.state = State.model_validate(entry.get("state", entry))
                self.sources.update((file, Source(*values)) for file, values in entry.get("sources", ()))
                for output, name, values in entry.get("copies", ()):
                    self.copies[output][name] = Copy(*values)
        if self.state.format_version > FORMAT_VERSION:
            raise InputError(f"{self.table}: a newer zoo began this table; upgrade to go on with it")
        if self.state.format_version == 1 and self.is_intact():
            found = scan(self.table, self.state.size)
            self.sources = {name: source._replace(shard=self.shard) for name, source in found}

    def _write(self, path: Path) -> Path:
        copies = ((output, name, copy) for output, named in self.copies.items() for name, copy in named.items())
        with path.open("w", encoding="utf-8") as stream:
            stream.write(_line(format_version=FORMAT_VERSION))
            for key, entries in (("sources", iter(self.sources.items())), ("copies", copies)):
                while some := list(islice(entries, PER_LINE)):
                    stream.write(_line(**{key: some}))
            stream.write(_line(state=self.state.model_dump()))  # last, so that a cut-off copy vouches for nothing
            stream.flush()
            os.fsync(stream.fileno())
        return path


def _upcoming(table: Path) -> Path:
    return table.with_name(f".{table.name}.next")


def _line(**entry: Any) -> str:
    return json.dumps(entry, separators=(",", ":")) + "\n"
