"""The shards' tables, joined into the one that a single process would have written."""

import glob
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from zoo.errors import InputError
from zoo.formats import table
from zoo.formats.records import Record
from zoo.jobs.inputs import Shard
from zoo.jobs.job import smoothed_path
from zoo.jobs.journal import Progress


def merge(out: Path) -> Counter[str]:
    """Write `out` from its parts, which must all be there, finished, and of one job. Returns their tally."""
    names = (path.name for path in out.parent.glob(f"{glob.escape(out.stem)}.part-*"))
    totals = {int(match[1]) for name in names if (match := re.search(r"\.part-\d+-of-(\d+)\.", name))}
    if len(totals) != 1:
        raise InputError(f"{out}: needs the parts of one job beside it, named like {Shard(0, 2).part(out).name}")
    total = totals.pop()
    parts, tally, jobs = [Shard(number, total).part(out) for number in range(total)], Counter[str](), set()
    for part in parts:
        progress = Progress.of(part)
        if not (progress and progress.finished):
            raise InputError(
                f"{part} is missing or unfinished, or came without its hidden .job file; run its shard again"
            )
        tally += progress.tally
        jobs.add(progress.job)
    if len(jobs) > 1:
        raise InputError(f"{out}: its parts are from different inputs, models or options")
    targets = {out: parts} | (
        {smoothed_path(out): list(map(smoothed_path, parts))} if smoothed_path(parts[0]).exists() else {}
    )
    for target in targets:
        if target.exists():
            raise InputError(f"{target} exists; move it away first")
    for target, sources in targets.items():
        table.write(_in_turn(sources), next(table.read(sources[0])).faces.names, target)
    return tally


def _in_turn(parts: list[Path]) -> Iterator[Record]:
    readers = [groupby(table.read(part), key=lambda record: record.file) for part in parts]
    while readers:
        for reader in list(readers):
            if (file := next(reader, None)) is None:
                readers.remove(reader)
            else:
                yield from file[1]
