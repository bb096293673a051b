"""The shards' tables, joined into the one that a single process would have written."""

import glob
import re
from collections import Counter
from contextlib import ExitStack
from itertools import chain, zip_longest
from pathlib import Path

from zoo.errors import InputError
from zoo.files import scratch
from zoo.jobs.note import Note, State
from zoo.jobs.outputs import Output
from zoo.jobs.request import Shard, smoothed_path
from zoo.jobs.rows import Source, assemble, scan, titles_of


def merge(out: Path, overwrite: bool = False) -> Counter[str]:
    """Write `out` from its parts, which must all be there, whole, and of one job. Returns their tally."""
    names = (path.name for path in out.parent.glob(f"{glob.escape(out.stem)}.part-*"))
    totals = {int(match[1]) for name in names if (match := re.search(r"\.part-\d+-of-(\d+)\.", name))}
    if len(totals) != 1 or (total := totals.pop()) < 2:
        raise InputError(f"{out}: needs the parts of one job beside it, named like {Shard(0, 2).part(out).name}")
    with ExitStack() as held:
        parts = [_whole(held.enter_context(Note.held(Shard(index, total).part(out), index))) for index in range(total)]
        if len({(part.state.job, part.state.listing, _is_smoothed(part)) for part in parts}) > 1:
            raise InputError(
                f"{out}: its parts are from different inputs, models or options; run every shard again, "
                "and if they still differ, with --overwrite"
            )
        note, sources, first = held.enter_context(Note.held(out)), _sources(parts), parts[0].state
        note.require_intact()
        if out.exists() and not overwrite and (note.state.job != first.job or sources.keys().isdisjoint(note.sources)):
            raise InputError(f"{out} holds another result; move it away, or pass --overwrite")
        smoothed = Output(note, smoothed_path(out))
        with scratch(out.parent) as folder:
            if _is_smoothed(parts[0]):
                smoothed.require_replaceable()
                _join_smoothed(parts, sources, folder / "smoothed")
            note.start_afresh(State(job=first.job, kinds=first.kinds, angle_scores=first.angle_scores, finished=True))
            note.state.made_by = list(dict.fromkeys(line for part in parts for line in part.state.made_by))
            note.sources, note.state.left_out = sources, first.left_out
            note.rewrite(titles_of(parts[0].table), [part.table for part in parts])
            if _is_smoothed(parts[0]):
                smoothed.replace(folder / "smoothed", origin="")
        return note.tally()


def _whole(part: Note) -> Note:
    if not (part.table.exists() and part.state.finished):
        raise InputError(
            f"{part.table} is missing or unfinished, or came without its hidden .job file; run its shard again"
        )
    if not part.is_intact():
        raise InputError(f"{part.table} is cut off or has been changed; copy it again, or delete it and run its shard")
    return part


def _is_smoothed(part: Note) -> bool:
    return smoothed_path(part.table).exists() if part.state.format_version == 1 else part.state.smoothed


def _sources(parts: list[Note]) -> dict[str, Source]:
    """Every input, in order, as its own shard knows it."""
    if parts[0].state.format_version == 1:  # which knows only its own, and dealt them in turn
        return dict(filter(None, chain(*zip_longest(*(part.sources.items() for part in parts)))))
    return {file: parts[source.shard].sources[file] for file, source in parts[0].sources.items()}


def _join_smoothed(parts: list[Note], sources: dict[str, Source], draft: Path) -> None:
    tables = [smoothed_path(part.table) for part in parts]
    readers, found = [scan(table) for table in tables], []
    for source in sources.values():
        rows = next(readers[source.shard], ("", Source()))[1]
        if (rows.pictures, rows.faces, rows.errors) != (source.pictures, source.faces, source.errors):
            raise _cut_off(tables[source.shard])
        found.append(rows._replace(shard=source.shard))
    for table, reader in zip(tables, readers, strict=True):
        with table.open("rb") as stream:
            stream.seek(max(0, table.stat().st_size - 1))
            if next(reader, None) or stream.read() != b"\n":
                raise _cut_off(table)
    assemble(draft, titles_of(tables[0]), found, tables)


def _cut_off(table: Path) -> InputError:
    return InputError(
        f"{table} is cut off, or has other rows than its part; copy it again, or delete it and run its shard"
    )
