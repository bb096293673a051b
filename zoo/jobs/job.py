"""One run of `zoo annotate`: what it makes, whether it may, and its steps, each of which can be done again."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from zoo.errors import InputError
from zoo.formats import table
from zoo.formats.records import Record
from zoo.formats.writing import outputs, write_records
from zoo.jobs.drawings import draw_records, drawing_paths
from zoo.jobs.inputs import Shard
from zoo.jobs.journal import Progress, note_path, write_journal
from zoo.jobs.smoothing import smoothed
from zoo.jobs.stream import annotate_files
from zoo.pipeline.base import Pipeline


def smoothed_path(raw: Path) -> Path:
    return raw.with_name(f"{raw.stem}.smoothed.csv")


@dataclass
class Job:
    inputs: list[str]  # of all shards
    model: Pipeline
    out: Path
    form: str = "csv"
    pose: Pipeline | None = None
    smooth: float | None = None
    draw: Path | None = None
    shard: Shard = Shard()  # noqa: RUF009

    @cached_property
    def files(self) -> list[str]:
        return self.inputs[self.shard.number :: self.shard.total]

    @property
    def table(self) -> Path:
        """Every job keeps its raw results in a CSV; other formats cannot hold scores, times or angles."""
        return (
            self.shard.part(self.out)
            if self.form == "csv"
            else self.out.absolute().with_name(f"{self.out.absolute().name}.csv")
        )

    @cached_property
    def drawings(self) -> dict[str, Path]:
        paths = drawing_paths(self.inputs, self.draw) if self.draw else {}
        return {file: paths[file] for file in self.files if paths}

    def begin(self, overwrite: bool) -> Progress:
        """This job's earlier progress, or a fresh start where that replaces nothing without leave."""
        if self.form != "csv" and self.shard.total > 1:
            raise InputError("shards write CSV; join them with `zoo merge`, then use `zoo convert`")
        if self.form != "csv" and not self.model.names:
            raise InputError(f"{self.form} holds points, and a {self.model.config.method} model has none; use csv")
        self.table.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(note_path(self.table).with_suffix(".lock"), timeout=0)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{self.table}: another run is writing it now") from None
        earlier, digest = Progress.of(self.table), self._digest()
        if earlier and earlier.job == digest and earlier.matches(self.table) and not overwrite:
            return earlier
        self._clear(overwrite, was_ours=earlier is not None)
        return Progress(job=digest)

    def annotate(self, progress: Progress) -> Iterator[Record]:
        if not progress.annotated:
            records = annotate_files(self.files, self.model, self.pose, progress.position)
            yield from write_journal(self.table, progress, records, self.model.names)

    def finish(self, progress: Progress) -> None:
        """Make the copies that are still missing, from the table."""
        source = self.table
        if self.smooth:
            source = smoothed_path(self.table)
            if not source.exists():
                table.write(smoothed(table.read(self.table), self.smooth), self.model.names, source)
        if missing := {file: path for file, path in self.drawings.items() if not path.exists()}:
            draw_records((record for record in self._read(source) if record.file in missing), missing)
        if self.form != "csv" and not self.out.exists():
            write_records(self._read(source), self.model.names, self.out, self.form)
        progress.finished = True
        progress.save(self.table)

    def close(self) -> None:
        if lock := getattr(self, "_lock", None):
            lock.release()

    def _read(self, source: Path) -> Iterator[Record]:
        """With the files' names as they were given, which a table cannot always hold."""
        given = {table.as_read(file): file for file in self.files}
        return (record._replace(file=given[record.file]) for record in table.read(source))

    def _clear(self, overwrite: bool, was_ours: bool) -> None:
        made = [self.table, *[smoothed_path(self.table)] * bool(self.smooth or was_ours), *self.drawings.values()]
        existing = [path for path in made + outputs(self.out) * (self.form != "csv") if path.exists()]
        originals = {Path(file).resolve() for file in self.inputs} if existing else set()
        for path in existing:
            if path.resolve() in originals or (
                path.is_dir() and any(path.resolve() in file.parents for file in originals)
            ):
                raise InputError(f"{path} is or holds one of the inputs; choose another place for the results")
            if path.is_dir() and any(path.iterdir()) and not was_ours:
                raise InputError(f"{path} is a folder that this command did not make; choose another --out")
        taken = [path for path in existing if not path.is_dir() or any(path.iterdir())]
        if taken and not overwrite:
            raise InputError(
                f"{taken[0]} holds another result, or was edited; choose another name, or pass --overwrite"
            )
        for path in dict.fromkeys(existing):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _digest(self) -> str:
        """Alike in every shard, and on every machine that sees the same files."""
        digest = hashlib.sha256(repr((self.form, self.smooth, str(self.draw), self.shard.total)).encode())
        for model in filter(None, (self.model, self.pose)):
            digest.update(model.fingerprint().encode())
        for file in self.inputs:
            digest.update(os.fsencode(file) + b"\0%d\0" % (os.path.getsize(file) if os.path.exists(file) else -1))
        return digest.hexdigest()
