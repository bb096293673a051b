"""One run of `zoo annotate`: what is left to do, whether it may, and its steps, each of which can be done again."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from zoo.errors import InputError
from zoo.formats.records import Record
from zoo.formats.writing import outputs
from zoo.jobs.changes import Changes, deal, listing_digest
from zoo.jobs.copies import Copies
from zoo.jobs.inputs import list_inputs, read_boxes
from zoo.jobs.journal import titles, write_journal
from zoo.jobs.migration import migrate
from zoo.jobs.note import Note, State
from zoo.jobs.outputs import Output, known_outputs
from zoo.jobs.request import Request
from zoo.jobs.rows import titles_of
from zoo.jobs.stream import Position, annotate_files
from zoo.media.listing import LeftOut
from zoo.version import __version__

MOST_LEFT_OUT = 50  # lines, in the note


class Job:
    def __init__(self, request: Request, note: Note) -> None:
        """Lists the inputs, and changes nothing."""
        self.request, self.note, self.left_out = request, note, LeftOut()
        self.listed = self._list()
        self.boxes = read_boxes(request.boxes, self.listed, self.left_out) if request.boxes else None
        self.changes, self.copies = Changes(self.boxes), Copies(request, note)
        self.kept = self.dropped = 0  # inputs whose earlier rows stay, and those that are no longer there

    def begin(self, overwrite: bool) -> None:
        """Keep the earlier rows that still hold, or start afresh where that replaces nothing without leave."""
        note, request = self.note, self.request
        note.require_intact()
        if (
            not overwrite
            and note.state.format_version == 1
            and note.table.exists()
            and migrate(note, request, self.listed)
        ):
            self.copies.adopt()
        obstacle = self._obstacle()
        goes_on = not (overwrite or obstacle) and note.table.exists()
        had = _with_rows(note) * goes_on
        note.sources = deal(list(self.boxes or self.listed), note.sources if goes_on else {}, request.shard.total)
        self.dropped = had - _with_rows(note)
        if not goes_on:
            self._start_afresh(None if overwrite else obstacle)
        for file, source in note.sources.items():
            if source.shard == note.shard:
                note.sources[file] = self.changes.revised(file, source)
        self.kept = _with_rows(note)
        pending, note.state.finished, note.state.listing = note.pending(), False, listing_digest(note.sources)
        if not (pending and note.sources[pending[0]].size):
            note.state.position = Position()
        note.state.position.file = 0
        self._describe(adds_rows=bool(pending) or not goes_on)
        if pending or not goes_on or not note.is_in_order():
            note.rewrite(titles(request.model.names, note.state.optional_columns))
        else:
            note.save()

    def annotate(self) -> Iterator[Record]:
        note, request = self.note, self.request
        if files := note.pending():
            records = annotate_files(
                files, request.model, request.pose, note.state.position, self.boxes, request.only, request.every_frame
            )
            yield from write_journal(
                note, records, request.model.names, lambda file: self.changes.content(file, note.sources[file].stamp)
            )
            note.require_intact()
            if not note.is_in_order():
                note.rewrite(titles_of(note.table))

    def finish(self) -> None:
        self.copies.update(self.request.model.names)
        self.note.state.finished, self.note.state.smoothed = True, bool(self.request.smooth)
        self.note.save()

    def _describe(self, adds_rows: bool) -> None:
        state = self.note.state
        if adds_rows:
            earlier = state.made_by or ["an earlier zoo, which did not note its version"] * bool(self.kept)
            now = map(_as_text, [f"zoo {__version__}", *self.request.described])
            state.made_by = list(dict.fromkeys([*earlier, *now]))
        state.left_out = list(map(_as_text, islice(self.left_out.lines(), MOST_LEFT_OUT)))

    def _list(self) -> list[str]:
        request = self.request
        results = {*map(os.path.realpath, filter(None, [*outputs(request.out), request.draw]))}
        files = list_inputs(request.paths, self.left_out, results.union(known_outputs(self.note)))
        if request.draw and os.path.realpath(request.draw) in map(os.path.realpath, request.paths):
            drawn = Output(self.note, request.draw)
            own = {str(drawn.real / name) for name in drawn.copies}
            files = [file for file in files if os.path.realpath(file) not in own] or files
        return files

    def _obstacle(self) -> str | None:
        """Why the note is not of this job. The inputs may differ by what was added, or deleted from its folders."""
        if self.note.state.job != self.request.digest():
            return "another result, from other models or options"
        listed, folders = set(self.listed), [path for path in self.request.paths if path.is_dir()]
        for file in (file for file in self.note.sources if file not in listed):
            if any(map(Path(file).is_relative_to, self.left_out.unreachable)):
                return f"results for {file}, which cannot be reached now"
            if os.path.lexists(file) or not any(map(Path(file).is_relative_to, folders)):
                return f"another result, for inputs such as {file}"
        return "another result, for other inputs" if listed.isdisjoint(self.note.sources) else None

    def _start_afresh(self, obstacle: str | None) -> None:
        note = self.note
        if obstacle and (taken := note.table if note.table.exists() else self.copies.in_the_way()):
            raise InputError(f"{taken} holds {obstacle}; choose another name, or pass --overwrite")
        self.copies.require_replaceable()
        model, poser = self.request.model, self.request.pose or self.request.model
        note.start_afresh(
            State(job=self.request.digest(), kinds=model.gives_kinds, angle_scores=poser.gives_angle_scores)
        )


def _as_text(line: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return line.encode(errors="backslashreplace").decode()


def _with_rows(note: Note) -> int:
    return sum(source.size > 0 for source in note.sources.values())
