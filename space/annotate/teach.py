"""Teach by clicking: name points, click them on a few faces, fit, and apply to the rest.

A visitor's lesson lives in their own session, and their model only for the call that fits it.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image

from space import inference
from space.annotate.files import checked, download, format_choice, gallery, offer_path, tally
from space.common import HEIGHT, MIN_WIDTH, plain_errors
from zoo import Faces, InputError
from zoo.geometry.boxes import squares, to_crop, to_photo
from zoo.geometry.crops import crop
from zoo.jobs.stream import annotate_files
from zoo.media.drawing import draw_points
from zoo.media.images import load_image
from zoo.media.video import is_video
from zoo.registry import DEFAULT_MODEL, SHIPPED, from_pretrained

PROMPT = "Add photos, name your points, and press Start. Then click the points on a few faces; five to ten is good."
MAX_NAMES, MAX_FACES = 100, 30
VIEW, SIDE = 1.15, 640  # the field around a head's box, and its pixels

Point = tuple[float, float]


@dataclass(frozen=True)
class Lesson:
    files: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    heads: tuple[tuple[str, tuple[float, ...]], ...] = ()  # the faces to click on: a file and a box
    clicks: tuple[Point, ...] = ()  # name by name, then face by face; NaN where skipped

    @property
    def complete(self) -> bool:
        return len(self.clicks) == len(self.heads) * len(self.names)

    @property
    def current(self) -> int:
        return min(len(self.clicks) // len(self.names), len(self.heads) - 1)

    def points(self) -> np.ndarray:
        """(faces, names, 2)"""
        rest = [(np.nan, np.nan)] * (len(self.heads) * len(self.names) - len(self.clicks))
        return np.reshape([*self.clicks, *rest], (len(self.heads), len(self.names), 2))

    def plus(self, *clicks: Point) -> "Lesson":
        return self if self.complete else replace(self, clicks=self.clicks + clicks)


def build() -> None:
    lesson = gr.State(Lesson())
    with gr.Row():
        with gr.Column(min_width=MIN_WIDTH):
            files = gr.File(label="All your photos", file_count="multiple", height=330, elem_id="teach-files")
            names = gr.Textbox(
                label="Point names, with commas between", placeholder="left_ear, right_ear, chin", elem_id="teach-names"
            )
            start = gr.Button("Start")
        with gr.Column(min_width=MIN_WIDTH):
            message = gr.Textbox(
                PROMPT, show_label=False, container=False, interactive=False, lines=3, elem_id="teach-message"
            )
            face = gr.Image(
                show_label=False, format="jpeg", interactive=False, buttons=[], height=HEIGHT, elem_id="teach-face"
            )
            with gr.Row():
                undo, skip, following = (
                    gr.Button(title, min_width=90) for title in ("Undo", "Hidden point", "Next face")
                )
    with gr.Row(equal_height=True):
        form, fit = format_choice(), gr.Button("Fit and apply to all", variant="primary")
    with gr.Row():
        result, model = (
            gr.File(label=label, interactive=False, elem_id=f"teach-{label.lower()}") for label in ("Results", "Model")
        )
    pictures = gr.Gallery(
        label="Some of the results", format="jpeg", columns=4, height="auto", object_fit="contain", interactive=False
    )

    # One step at a time, so that quick clicks all count.
    options: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "lesson", "trigger_mode": "multiple"}
    shown = [lesson, face, message]
    start.click(begin, [files, names], shown, **options)
    options["show_progress"] = "hidden"
    face.select(add_click, lesson, shown, **options)
    undo.click(lambda old: show(replace(old, clicks=old.clicks[:-1])), lesson, shown, **options)
    skip.click(lambda old: show(old.plus((np.nan, np.nan))), lesson, shown, **options)
    following.click(next_face, lesson, shown, **options)
    fit.click(fit_and_apply, [lesson, form], [message, result, model, pictures], api_visibility="private")


def begin(files: list[str] | None, text: str) -> tuple[Any, ...]:
    names = tuple(filter(None, map(str.strip, text.split(","))))
    heads = list[tuple[str, tuple[float, ...]]]()
    with plain_errors(*files or ()):
        if not 0 < len(set(names)) == len(names) <= MAX_NAMES:
            raise InputError(f"Name 1 to {MAX_NAMES} points, each once, with commas between.")
        for file in (file for file in checked(files) if not is_video(file)):
            if len(heads) < MAX_FACES:
                heads += [(file, tuple(box)) for box in _heads(file)[:1].tolist()]
        if not heads:
            raise InputError("No face found in these photos. Add some in which the head is larger or faces the camera.")
    return show(Lesson(tuple(checked(files)), names, tuple(heads)))


def add_click(lesson: Lesson, click: gr.SelectData) -> tuple[Any, ...]:
    if lesson.complete:
        return show(lesson)
    field = squares(np.array(lesson.heads[lesson.current][1]), VIEW)
    x, y = to_photo((np.array([click.index]) + 0.5) / SIDE * 2 - 1, field)[0]
    return show(lesson.plus((x, y)))


def next_face(lesson: Lesson) -> tuple[Any, ...]:
    left = len(lesson.names) - len(lesson.clicks) % max(1, len(lesson.names))
    return show(lesson.plus(*[(np.nan, np.nan)] * left))


def show(lesson: Lesson) -> tuple[Lesson, Image.Image | None, str]:
    if not lesson.heads:
        return lesson, None, PROMPT
    file, box = lesson.heads[lesson.current]
    picture = _view(file, box).copy()
    draw_points(
        picture, (to_crop(lesson.points()[lesson.current], squares(np.array(box), VIEW)) + 1) * SIDE / 2 - 0.5, 8
    )
    name = lesson.names[len(lesson.clicks) % len(lesson.names)]
    ask = f"Face {lesson.current + 1} of {len(lesson.heads)}: click {name}."
    return (
        lesson,
        picture,
        "Every face is done. Press Fit." if lesson.complete else f"{ask} Left and right are the subject's.",
    )


def fit_and_apply(lesson: Lesson, form: str, _: gr.Progress = gr.Progress(track_tqdm=True)) -> tuple[Any, ...]:  # noqa: B008
    """On the CPU, where it takes seconds and needs no GPU quota."""
    with plain_errors(*lesson.files), TemporaryDirectory() as scratch:
        if not np.isfinite(lesson.clicks).any():
            raise InputError("Click some points first.")
        labelled = [
            (file, Faces([box], points[None], lesson.names))
            for (file, box), points in zip(lesson.heads, lesson.points(), strict=True)
        ]
        model = from_pretrained(SHIPPED / DEFAULT_MODEL, device="cpu").fit(labelled)
        model.save_pretrained(Path(scratch) / "my-model")
        records = list(annotate_files(lesson.files, model))
        return tally(records), download(records, form), offer_path(Path(scratch) / "my-model"), gallery(records)


def _heads(file: str) -> np.ndarray:
    try:
        return inference.find(DEFAULT_MODEL, load_image(file))
    except InputError:  # it gets its row with the results
        return np.empty((0, 4))


@lru_cache(maxsize=16)  # every click draws on it again
def _view(file: str, box: tuple[float, ...]) -> Image.Image:
    return Image.fromarray(crop(load_image(file), squares(np.array(box), VIEW), SIDE))
