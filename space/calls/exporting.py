"""Labels and results, out in any format."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import BaseModel, Field

from space.calls.messages import Head, Json, Upload, as_download, to_faces
from space.downloads import download
from space.files import distinct, offer
from space.limits import MAX_FILES
from zoo import InputError
from zoo.formats.records import Record, no_faces
from zoo.formats.writing import FORMATS
from zoo.geometry.skeletons import Skeleton

DRAWING = "picture"  # a format of the page's own: the photo with its points on it


class Frame(BaseModel):
    heads: list[Head]
    frame: int | None = None
    time: float | None = None


class Results(BaseModel):
    """Of one photo or video."""

    name: str
    file: Upload | None = None  # a CSV does without
    frames: list[Frame]
    error: str | None = None


def export_labels(
    names: list[str],
    results: Annotated[list[Results], Field(min_length=1, max_length=MAX_FILES)],
    form: str,
    skeleton: Skeleton | None = None,
) -> Json:
    if form not in (*FORMATS, DRAWING) or (form != "csv" and any(one.frames and not one.file for one in results)):
        raise InputError(f"Choose one of {', '.join(FORMATS)}.")
    heads = [head for one in results for frame in one.frames for head in frame.heads]
    columns = any(head.kind for head in heads), any(head.angle_score is not None for head in heads)
    records, own, uploads = [], [], dict[str, str]()
    for name, one in zip(distinct(one.name for one in results), results, strict=True):
        uploads |= {name: one.file.path} if one.file else {}
        for frame in one.frames:
            tracks = tuple(head.track for head in frame.heads if head.track is not None) or None
            faces = to_faces(frame.heads, names, skeleton, *columns)
            records.append(Record(name, faces, frame.frame, frame.time, tracks))
            own += [[names[index] for index in head.own] for head in frame.heads] or [[]]
        if one.error:
            records.append(Record(name, no_faces(names), error=one.error))
            own.append([])
    if form == DRAWING:
        return {"file": _drawing(records[0], uploads)}
    return {"file": as_download(download(records, uploads, form, own if any(own) else None))}


def _drawing(record: Record, uploads: dict[str, str]) -> Json:
    with TemporaryDirectory() as scratch:
        drawn = record.faces.draw(uploads[record.file], ids=range(len(record.faces)), legend=True)
        drawn.save(path := Path(scratch) / "landmarks.jpg", quality=92)
        return as_download(offer(path))
