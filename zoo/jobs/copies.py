"""What a job makes from its table: smoothed tracks, drawings, and another tool's format. Each is made when outdated."""

import os
import zlib
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path

from zoo.files import scratch
from zoo.formats import table
from zoo.formats.records import Record
from zoo.formats.writing import outputs, write_records
from zoo.jobs.drawings import common_folder, draw, drawing_name
from zoo.jobs.note import Copy, Note
from zoo.jobs.outputs import Output, names_in
from zoo.jobs.request import Request, smoothed_path
from zoo.pipeline.smoothing import smoothed


class Copies:
    def __init__(self, request: Request, note: Note) -> None:
        self.request, self.note = request, note
        self.smoothed = self._output(smoothed_path(note.table)) if request.smooth else None
        self.drawn = self._output(request.draw) if request.draw else None
        self.bundle = [self._output(path) for path in outputs(request.out) if request.form != "csv"]
        self.wholes = [*filter(None, [self.smoothed]), *self.bundle]

    def in_the_way(self) -> Path | None:
        """One of an earlier result's that would be replaced."""
        taken = (output.path for output in self.wholes if output.holds_copies())
        drawn = (self.drawn.path / name for _, name in self._drawings() if self.drawn and name in self.drawn.copies)
        return next(taken, None) or next(filter(Path.exists, drawn), None)

    def require_replaceable(self) -> None:
        for output in self.wholes:
            output.require_replaceable()
        if self.drawn:
            self.drawn.require_free(name for _, name in self._drawings())

    def adopt(self) -> None:
        """Take those that are there as up to date, though not as zoo's to replace."""
        for output in self.wholes:
            if output.real.exists():
                output.copies["."] = Copy("", self._origin())
        for file, name in self._drawings():
            if self.drawn and (self.drawn.real / name).exists():
                self.drawn.copies[name] = Copy("", self._origin_of(file))

    def update(self, names: list[str]) -> None:
        origin = self._origin()
        if self.smoothed and not self.smoothed.is_current(origin):
            self.smoothed.require_replaceable()
            with scratch(self.note.table.parent) as folder:
                table.write(self._records(), names, folder / "smoothed.csv")
                self.smoothed.replace(folder / "smoothed.csv", origin)
        if self.drawn:
            self._draw(self.drawn)
        if not all(output.is_current(origin) for output in self.bundle):
            self._export(names, origin)

    def _draw(self, drawn: Output) -> None:
        wanted = {file: name for file, name in self._drawings() if self.note.sources[file].pictures}
        missing = {file: name for file, name in wanted.items() if not drawn.has(name, self._origin_of(file))}
        drawn.require_free(missing.values())
        drawn.remove({name for name, copy in drawn.copies.items() if copy.origin} - set(wanted.values()))
        if missing:
            with scratch(drawn.real) as folder:
                good = (record for record in self._records(missing) if not record.error)
                for file, records in groupby(good, key=lambda record: record.file):
                    draw(records, draft := folder / f"drawing{Path(missing[file]).suffix}")
                    drawn.put(draft, missing[file], self._origin_of(file))

    def _export(self, names: list[str], origin: str) -> None:
        for output in self.bundle:
            output.require_replaceable()
        with scratch(self.note.table.parent) as folder:
            draft = folder / self.request.out.absolute().name
            write_records(self._records(), names, draft, self.request.form, home=self.bundle[0].real)
            pairs = list(zip(self.bundle, outputs(draft), strict=True))
            for output, made in pairs:
                output.require_free(names_in(made))
            for output, made in reversed(pairs):
                output.replace(made, origin)

    def _records(self, files: Container[str] | None = None) -> Iterator[Record]:
        """With the files' names as they were given, which a table cannot always hold."""
        given = {table.as_read(file): file for file in self.note.sources if table.as_read(file) != file}
        records = (record._replace(file=given.get(record.file, record.file)) for record in table.read(self.note.table))
        records = (record for record in records if files is None or record.file in files)
        for record in smoothed(records, self.request.smooth) if self.request.smooth else records:
            record.faces.skeleton = self.request.model.skeleton
            yield record

    def _drawings(self) -> Iterator[tuple[str, str]]:
        """Each of this shard's inputs, with the name of its drawing."""
        if self.drawn:
            root = common_folder(self.note.sources)
            own = (file for file, source in self.note.sources.items() if source.shard == self.note.shard)
            yield from ((file, drawing_name(file, root)) for file in own)

    def _origin(self) -> str:
        contents = 0
        for source in self.note.sources.values():
            contents = zlib.crc32(b"%d," % source.content * bool(source.pictures), contents)
        return f"{self.request.form} {self.request.smooth} {self.note.state.checksum:x} {contents:x}"

    def _origin_of(self, file: str) -> str:
        source = self.note.sources[file]
        return f"{source.content:x}" + f" {source.pictures} {self.request.smooth}" * source.video

    def _output(self, path: Path) -> Output:
        return Output(self.note, path, lambda real: str(real) in self._inputs)

    @cached_property
    def _inputs(self) -> set[str]:
        boxes = [str(self.request.boxes)] if self.request.boxes else []
        return {os.path.realpath(file) for file in (*self.note.sources, *boxes)}
