"""A visitor's own models: fitted here, or brought as a zip or from the Hub."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import BaseModel, Field

from space.calls.messages import Head, Json, Model, Upload, as_download, chosen, to_faces
from space.files import offer
from space.limits import MAX_FILES, MAX_LABELLED, MAX_NAMES
from space.models import inference, own, shipped
from space.models.inference import Choice
from zoo import InputError
from zoo.fitting.report import Report
from zoo.geometry.skeletons import Skeleton


class Labelled(BaseModel):
    file: Upload
    heads: list[Head]  # none says that the photo shows no head


def fit_model(
    model: Model,
    names: Annotated[list[str], Field(max_length=MAX_NAMES)],
    photos: Annotated[list[Labelled], Field(max_length=MAX_FILES)],
    skeleton: Skeleton | None = None,
) -> Json:
    count = sum(any(head.points) for photo in photos for head in photo.heads)
    if not 0 < count <= MAX_LABELLED:
        raise InputError(f"Label 1 to {MAX_LABELLED} heads, by placing or accepting points. For more, use: zoo fit.")
    labelled = [(photo.file.path, to_faces(photo.heads, names, skeleton)) for photo in photos]
    lesson = hashlib.sha256(repr((model, names, photos, skeleton)).encode()).hexdigest()
    fitted = inference.fit(chosen(model), labelled, lesson)
    with TemporaryDirectory() as scratch:
        (archive := Path(scratch) / "my-model.zip").write_bytes(fitted.archive)
        return _described(offer(archive)) | {"report": fitted.report and _worded(fitted.report, photos)}


def add_model(archive: Upload | None = None, hub_id: str = "") -> Json:
    if archive:
        return _described(archive.path) | {"file": None}
    return _described(own.from_hub(hub_id))


def _worded(report: Report, photos: list[Labelled]) -> Json:
    """A doubt gives its photo's place among `photos`."""
    places = {photo.file.path: place for place, photo in enumerate(photos)}
    return {
        "errors": [{"name": name, **error._asdict()} for name, error in report.errors.items()],
        "doubts": [doubt._asdict() | {"photo": places[doubt.photo]} for doubt in report.doubts],
    }


def _described(archive: str) -> Json:
    model = shipped.described(Choice(archive, is_own=True).outside_gpu())
    if not model["can"]:
        raise InputError("This model gives neither points nor angles.")
    return {"file": as_download(archive), **model}
