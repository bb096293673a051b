"""The documented endpoints, for `gradio_client`. Their components are never shown: they give each value its type."""

from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image

from space.downloads import download
from space.errors import plain_errors
from space.files import distinct
from space.limits import check_amount
from space.models import inference, shipped
from space.models.inference import Choice, Job
from zoo import Faces, InputError
from zoo.formats.records import Record, with_images
from zoo.formats.writing import FORMATS
from zoo.media.images import load_image
from zoo.media.video import is_video

PREVIEW_SIDE, SHOWN = 1024, 12
POINTS, ANGLES = ["face", "point", "x", "y", "score"], ["face", "yaw", "pitch", "roll"]


def register() -> None:
    with gr.Column(visible=False):
        photo, drawn, message = _photo_input(), gr.Image(format="jpeg"), gr.Markdown()
        points, angles, files = (
            gr.Dataframe(headers=POINTS),
            gr.Dataframe(headers=ANGLES),
            gr.File(file_count="multiple"),
        )
        pose = gr.Dropdown([("none", ""), *shipped.able_to("angles")], value="")
        endpoints: dict[str, tuple[Any, ...]] = {
            "annotate": (annotate, [photo, _model("points")], [drawn, points, message, gr.DownloadButton()]),
            "annotate_files": (
                annotate_files,
                [files, _model("points"), pose, gr.Dropdown(list(FORMATS), value="csv")],
                [gr.Textbox(), gr.File(), gr.Gallery(format="jpeg")],
            ),
            "transfer": (transfer, [photo, gr.JSON(), _photo_input(), _model("transfer")], points),
            "head_pose": (head_pose, [photo, _model("angles")], [drawn, angles, message]),
        }
        for name, (function, inputs, outputs) in endpoints.items():
            gr.Button().click(function, inputs, outputs, api_name=name)


@plain_errors()
def annotate(path: str, model: str) -> tuple[Any, ...]:
    """Find the faces in a photo, and their named points."""
    faces, drawn = _first_picture(path, model)
    table = download([Record(Path(path).name, faces)], {}, "csv")
    return drawn, _point_rows(faces), _found(faces), gr.DownloadButton(value=table, interactive=True)


@plain_errors()
def annotate_files(files: list[str] | None, model: str, pose: str, form: str) -> tuple[Any, ...]:
    """Annotate photos and videos, and return the results in one of the label formats."""
    check_amount(paths := list(dict.fromkeys(files or ())))
    jobs = [Job(path, video=is_video(path)) for path in paths]
    found = inference.annotate(Choice(model), jobs, Choice(pose) if pose else None)
    uploads = dict(zip(distinct(Path(path).name for path in paths), paths, strict=True))
    records = [record._replace(file=name) for name, part in zip(uploads, found, strict=True) for record in part]
    good = [record for part in found for record in part if not record.error]
    gallery = [
        (
            _drawn(image, record.faces),
            Path(record.file).name + ("" if record.time is None else f", {record.time:.1f} s"),
        )
        for record, image in with_images(good[:: max(1, -(-len(good) // SHOWN))])
    ]
    return _tally(records), download(records, uploads, form), gallery


@plain_errors()
def transfer(source: str, points: list[list[float]], target: str, model: str) -> list[list[Any]]:
    """Move points, given as [[x, y], ...] in the first photo's pixels, to each face in the second."""
    return _point_rows(inference.transfer(Choice(model), source, points, target))


@plain_errors()
def head_pose(path: str, model: str) -> tuple[Any, ...]:
    """Find the heads in a photo, and their yaw, pitch and roll in degrees."""
    faces, drawn = _first_picture(path, model)
    return drawn, [[index, *row] for index, row in enumerate(np.array(faces.angles).round(1).tolist())], _found(faces)


def _model(task: str) -> gr.Dropdown:
    return gr.Dropdown(names := shipped.able_to(task), value=names[0])


def _photo_input() -> gr.Image:
    """Hands over the uploaded file untouched, so that zoo's loader reads it and words its errors."""
    photo = gr.Image(type="filepath", image_mode=None, format="jpeg")
    opened = photo.preprocess

    def preprocess(payload: Any) -> Any:
        try:
            return opened(payload)
        except (OSError, Image.DecompressionBombError):
            return payload.path

    photo.preprocess = preprocess  # type: ignore[method-assign]
    return photo


def _first_picture(path: str | None, model: str) -> tuple[Faces, Image.Image]:
    if path is None:
        raise InputError("Give a photo.")
    photo = load_image(path)
    ((record,),) = inference.annotate(Choice(model), [Job(path)])
    return record.faces, _drawn(photo, record.faces)


def _drawn(photo: Image.Image, faces: Faces) -> Image.Image:
    return faces.draw(photo, scale=PREVIEW_SIDE / max(photo.size))


def _point_rows(faces: Faces) -> list[list[Any]]:
    return [
        [index, name, round(x, 1), round(y, 1), round(score, 2)]
        for index, (points, scores) in enumerate(zip(faces.points.tolist(), faces.scores.tolist(), strict=True))
        for name, (x, y), score in zip(faces.names, points, scores, strict=True)
    ]


def _found(faces: Faces) -> str:
    found = f"Found {len(faces)} {'face' if len(faces) == 1 else 'faces'}. Left and right are the subject's."
    return found if len(faces) else "No face found. Try a photo in which the head is larger or faces the camera."


def _tally(records: list[Record]) -> str:
    good = [record for record in records if not record.error]
    lines = [f"Found {sum(len(record.faces) for record in good):,} faces in {len(good):,} pictures."]
    lines += [f"No face found in {empty:,} of them."] if (empty := sum(not record.faces for record in good)) else []
    return "\n".join(lines + [f"{record.file}: {record.error}" for record in records if record.error])
