"""Notes of format 1, which hold one digest of the inputs' names and sizes, the models and the options."""

import hashlib
import os

from zoo.formats.table import as_read
from zoo.jobs.changes import Changes, deal, size_of
from zoo.jobs.note import FORMAT_VERSION, Note
from zoo.jobs.request import Request
from zoo.media import images, video

VIDEOS = (".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv")


def migrate(note: Note, request: Request, files: list[str]) -> bool:
    """If `note` is of this request, on `files` or on the part of them that it knew, bring it to today's format."""
    written = note.table.stat().st_mtime
    known = next((some for some in _guesses(note, request, files) if _digest(request, some) == note.state.job), None)
    if known is None or request.boxes or request.only or request.model.finder_fingerprint():
        return False
    rows, note.sources = note.sources.values(), deal(known, {}, request.shard.total)
    position, changes = note.state.position, Changes(None)
    for index, (file, source) in enumerate(zip(known[note.shard :: request.shard.total], rows, strict=False)):
        first_frame_only = source.pictures and not source.video and video.is_video(file)
        if not first_frame_only and not _is_newer(file, written):
            note.sources[file] = source._replace(stamp=changes.stamp(file), done=index < position.file)
    note.state.format_version, note.state.job = FORMAT_VERSION, request.digest()
    return True


def _guesses(note: Note, request: Request, files: list[str]) -> list[list[str]]:
    """What the inputs were: those that were listed then, with or without the newest; or those that the table names."""
    suffixes, listed = {*images.SUFFIXES, *VIDEOS}, set(map(str, request.paths))
    for path in request.paths:
        listed.update(str(file) for file in path.rglob("*") if file.suffix.lower() in suffixes)  # not through links
    then, given = [file for file in files if file in listed], {as_read(file): file for file in files}
    written = note.table.stat().st_ctime
    older = [file for file in then if not _is_newer(file, written, "st_ctime")]
    return [then, older, [given.get(name, name) for name in note.sources]]


def _is_newer(file: str, time: float, date: str = "st_mtime") -> bool:
    return os.path.exists(file) and getattr(os.stat(file), date) > time


def _digest(request: Request, files: list[str]) -> str:
    digest = hashlib.sha256(repr((request.form, request.smooth, str(request.draw), request.shard.total)).encode())
    for model in filter(None, (request.model, request.pose)):
        digest.update(model.fingerprint().encode())
    for file in files:
        digest.update(os.fsencode(file) + b"\0%d\0" % size_of(file))
    return digest.hexdigest()
