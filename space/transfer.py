"""The Transfer tab: click one face, and see the same place on another."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, cast

import gradio as gr
import numpy as np
from PIL import Image

from space import inference
from space.common import (
    CAT,
    MIN_WIDTH,
    PERSON,
    Preview,
    model_choice,
    photo_input,
    plain_errors,
    point_rows,
    point_table,
)
from zoo import Faces
from zoo.geometry.boxes import reach, sides, squares
from zoo.geometry.crops import crop
from zoo.media.drawing import contact_sheet, draw_points, heat_colours, overlay, part_colours
from zoo.media.images import load_image
from zoo.pipeline.embedding import MAX_REACH

PROMPT = "Click a point on the first face, such as an eye. Drop your own photos to replace these."
VIEWS = {"heat": "Likeness to the last click", "parts": "Face parts", "colours": "Embedding"}
FACE_SIDE = 256


@dataclass(frozen=True)
class Pair:
    """One visitor's photos, and their clicks in the first one's pixels."""

    source: str | None = PERSON
    target: str | None = CAT
    clicks: tuple[tuple[float, float], ...] = ()


class Opened(NamedTuple):
    image: Image.Image
    preview: Preview
    heads: Faces


def build(demo: gr.Blocks) -> None:
    pair, message = gr.State(Pair()), gr.Markdown(PROMPT, elem_id="transfer-message")
    with gr.Row():
        source = photo_input("Click here", "transfer-source")
        target = photo_input("Matches", "transfer-target")
    with gr.Row():
        clear, swap = gr.Button("Clear points"), gr.Button("Swap photos")
    with gr.Row():
        views = [
            gr.Image(
                label=label,
                format="jpeg",
                interactive=False,
                buttons=["fullscreen"],
                min_width=MIN_WIDTH,
                elem_id=f"transfer-{name}",
            )
            for name, label in VIEWS.items()
        ]
    with gr.Row():
        model, table = model_choice("faces-", "dife-"), point_table("transfer-points")

    def on(trigger: Any, change: Any, *inputs: Any) -> None:
        # One step at a time, so that quick clicks all count and an old picture never replaces a newer one.
        options: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "pair", "trigger_mode": "multiple"}
        outputs = [source, target, *views, table, message]
        trigger(change, [pair, *inputs], pair, **options).success(
            show, [pair, model], outputs, show_progress="minimal", show_progress_on=target, **options
        )

    on(source.select, add_click)
    on(source.upload, lambda old, path: replace(old, source=path, clicks=()), source)
    on(source.clear, lambda old: replace(old, source=None, clicks=()))
    on(target.upload, lambda old, path: replace(old, target=path), target)
    on(target.clear, lambda old: replace(old, target=None))
    on(clear.click, lambda old: replace(old, clicks=()))
    on(swap.click, lambda old: Pair(old.target, old.source))
    on(model.change, lambda old: old)
    on(demo.load, lambda old: old)
    points = gr.JSON(visible=False)
    gr.Button(visible=False).click(transfer, [source, points, target, model], table, api_name="transfer")


def transfer(source: str, points: list[list[float]], target: str, model: str) -> list[list[Any]]:
    """Move points, given as [[x, y], ...] in the first photo's pixels, to each face in the second."""
    with plain_errors(source, target):
        return point_rows(inference.transfer(model, load_image(source), points, load_image(target)))


def add_click(pair: Pair, click: gr.SelectData) -> Pair:
    if pair.source is None:
        return pair
    source = _open(pair.source)
    point = source.preview.to_photo(np.array([click.index]))
    if reach(point, source.heads.boxes).min(initial=np.inf) > MAX_REACH:
        gr.Info("That point is not on a face. Click inside a box.")
        return pair
    return replace(pair, clicks=(*pair.clicks, (point[0, 0], point[0, 1])))


def show(pair: Pair, name: str) -> tuple[Any, ...]:
    """Both photos with their points; the three views; the table; a message."""
    source, target = (_open(path) if path else None for path in (pair.source, pair.target))
    pictures = [photo.preview.draw(photo.heads) if photo else None for photo in (source, target)]
    if source is None or target is None:
        return *pictures, None, None, None, [], "Drop a photo into the empty frame."
    if not (source.heads and target.heads):
        return *pictures, None, None, None, [], f"No face found in the {'second' if source.heads else 'first'} photo."
    clicks, rows = np.array(pair.clicks), []
    box = source.heads.boxes[reach(clicks[-1:], source.heads.boxes).argmin() if pair.clicks else 0]
    if pair.clicks:
        with plain_errors():
            moved = inference.transfer(name, source.image, clicks, target.image)
        radius = max(6, sides(box) * source.preview.zoom[0] / 55)
        draw_points(cast(Image.Image, pictures[0]), source.preview.from_photo(clicks), radius)
        pictures[1], rows = target.preview.draw(moved), point_rows(moved)
    return *pictures, *_views(name, [(source.image, box), (target.image, target.heads.boxes[0])], clicks), rows, PROMPT


@lru_cache(maxsize=4)  # every click needs both photos again
def _open(path: str) -> Opened:
    with plain_errors(path):
        image = load_image(path)
        boxes = inference.find(inference.default_model(), image)
    return Opened(image, Preview.of(image), Faces(boxes, [], []))


def _views(name: str, heads: list[inference.Head], clicks: np.ndarray) -> list[Image.Image | None]:
    """Each of `VIEWS`, over the source's head and the target's."""
    faces = [Image.fromarray(crop(image, squares(box), FACE_SIDE)) for image, box in heads]
    heat, parts, colours = inference.face_maps(name, heads, clicks)
    layers = [
        [heat_colours(cosines) for cosines in heat],
        [part_colours(numbers) for numbers in parts],
        [np.insert(picture, 3, 190, axis=-1) for picture in colours],
    ]
    return [contact_sheet(list(map(overlay, faces, pair)), columns=2) if pair else None for pair in layers]
