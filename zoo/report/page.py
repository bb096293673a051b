"""The page, and its file."""

import hashlib
import os
import re
from pathlib import Path

from zoo.errors import InputError
from zoo.files import atomic
from zoo.jobs.note import Note
from zoo.report import figures, samples
from zoo.report.results import read_results
from zoo.report.thumbnails import key, thumbnails
from zoo.version import __version__
from zoo.visibility import VISIBLE


def write_report(table: Path, out: Path) -> None:
    """It replaces an earlier report that nobody has changed, and nothing else."""
    if os.path.lexists(out) and not (out.is_file() and _is_as_written(out.read_bytes())):
        raise InputError(f"{out} is not a report as zoo wrote it; move it away, or choose another --out")
    page = render(table).encode(errors="backslashreplace")
    with atomic(out) as draft:
        draft.write_bytes(page + _seal(page))


def render(table: Path) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    results, note = read_results(table), _note(table)
    galleries = {
        choose.__name__: choose(results)
        for choose in (samples.least_sure, samples.at_random, samples.empty_photos, samples.empty_stretches)
    }
    pictures = thumbnails(results, (sample for gallery in galleries.values() for sample in gallery), table)
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters.update(number="{:,}".format, share=_share, thumbnail=lambda sample: pictures[key(sample)])
    return templates.get_template("page.html").render(
        **galleries,
        table=table.name,
        version=__version__,
        state=note.state,
        smoothed=note.table != table,
        changed=bool(note.state.job) and not note.is_intact(),
        pending=len(note.pending()),
        shards=len({source.shard for source in note.sources.values()}),
        files=results.files,
        errors=sorted(results.errors.items(), key=lambda item: -len(item[1])),
        unseen=sum(not thumbnail.picture for thumbnail in pictures.values()),
        counts=figures.counts(results),
        points=figures.points(results),
        distributions=list(figures.distributions(results)),
        videos=list(figures.videos(results)),
        tracks=list(figures.track_charts(results)),
        doubtful=samples.DOUBTFUL,
        visible=VISIBLE,
    )


def _note(table: Path) -> Note:
    """A smoothed table shares the note of the one that it was made from."""
    note = Note(table)
    if not note.state.job and table.name.endswith(".smoothed.csv"):
        note = Note(table.with_name(table.name.removesuffix(".smoothed.csv") + ".csv"))
    shard = re.search(r"\.part-(\d+)-of-\d+\.", table.name)
    note.shard = int(shard[1]) if shard else 0
    return note


def _share(part: int, whole: int) -> str:
    """Never 0% of some, nor 100% of most."""
    percent = 100 * part / max(1, whole)
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


def _seal(page: bytes) -> bytes:
    return b"<!-- %s -->\n" % hashlib.sha256(page).hexdigest()[:24].encode()


def _is_as_written(content: bytes) -> bool:
    return content.endswith(_seal(content[: -len(_seal(b""))]))
