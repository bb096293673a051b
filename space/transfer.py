"""The Transfer tab: click one face, and see the same place on another."""

from dataclasses import dataclass, replace
from typing import Any, cast

import gradio as gr
import numpy as np
from PIL import Image

from space.common import (
    CAT,
    PERSON,
    Preview,
    load_model,
    model_choice,
    photo_input,
    plain_errors,
    point_rows,
    point_table,
)
from zoo.drawing import contact_sheet, draw_points, heat_colours, overlay, part_colours
from zoo.geometry import crop, sides, squares, to_crop
from zoo.images import load_image
from zoo.models.dife import MAX_REACH, Dife

PROMPT = "Click a point on the first face, such as an eye. Drop your own photos to replace these."
FACE_SIDE = 256


@dataclass(frozen=True)
class Pair:
    """One visitor's photos, and their clicks in the first one's pixels."""

    source: str | None = PERSON
    target: str | None = CAT
    clicks: tuple[tuple[float, float], ...] = ()


def build(demo: gr.Blocks) -> None:
    pair, message = gr.State(Pair()), gr.Markdown(PROMPT, elem_id="transfer-message")
    with gr.Row():
        source, target = photo_input("Click here", "transfer-source"), photo_input("Matches", "transfer-target")
    with gr.Row():
        clear, swap = gr.Button("Clear points"), gr.Button("Swap photos")
    with gr.Row():
        views = [
            gr.Image(label=label, format="jpeg", interactive=False, buttons=["fullscreen"], elem_id=f"transfer-{name}")
            for name, label in (
                ("heat", "Likeness to the last click"),
                ("parts", "Face parts"),
                ("colours", "Embedding"),
            )
        ]
    with gr.Row():
        model, table = model_choice("dife-"), point_table("transfer-points")

    def on(trigger: Any, change: Any, *inputs: Any) -> None:
        # One step at a time, so that quick clicks all count and an old picture never replaces a newer one.
        options: dict[str, Any] = {
            "api_visibility": "private",
            "concurrency_id": "transfer",
            "trigger_mode": "multiple",
        }
        trigger(change, [pair, *inputs], pair, **options).success(
            show, [pair, model], [source, target, *views, table, message], show_progress="minimal", **options
        )

    on(source.select, add_click, model)
    on(source.input, lambda old, path: replace(old, source=path, clicks=()), source)
    on(target.input, lambda old, path: replace(old, target=path), target)
    on(clear.click, lambda old: replace(old, clicks=()))
    on(swap.click, lambda old: Pair(old.target, old.source))
    on(model.change, lambda old: old)
    on(demo.load, lambda old: old)


def add_click(pair: Pair, model: str, click: gr.SelectData) -> Pair:
    with plain_errors(pair.source):
        photo = load_image(pair.source or PERSON)
        boxes, _ = load_model(model).find(photo)
    point = Preview.of(photo).to_photo(np.array([click.index]))
    if np.abs(to_crop(point, boxes)).max(-1).min(initial=np.inf) > MAX_REACH:
        gr.Info("That point is not on a face. Click inside a box.")
        return pair
    return replace(pair, clicks=(*pair.clicks, (point[0, 0], point[0, 1])))


def show(pair: Pair, name: str) -> tuple[Any, ...]:
    """Both photos with their points; the heat, parts and embedding pictures; the table; a message."""
    with plain_errors(pair.source, pair.target):
        model = cast(Dife, load_model(name))
        photos = [load_image(path) if path else None for path in (pair.source, pair.target)]
    source, target = photos
    if source is None or target is None:
        shown = [Preview.of(photo).image if photo else None for photo in photos]
        return *shown, None, None, None, [], "Drop a photo into the empty frame."
    previews, heads = (
        [Preview.of(source), Preview.of(target)],
        [load_model("finder").annotate(photo) for photo in (source, target)],
    )
    pictures = [preview.draw(faces) for preview, faces in zip(previews, heads, strict=True)]
    if not all(heads):
        return *pictures, None, None, None, [], f"No face found in the {'second' if heads[0] else 'first'} photo."
    clicks, boxes, rows, heat = np.array(pair.clicks), [faces.boxes[0] for faces in heads], [], None
    if pair.clicks:
        boxes[0] = heads[0].boxes[np.abs(to_crop(clicks[-1:], heads[0].boxes)).max(-1).argmin()]
    faces = [
        Image.fromarray(crop(photo, squares(box), FACE_SIDE))
        for photo, box in zip((source, target), boxes, strict=True)
    ]
    if pair.clicks:
        moved = model.transfer(source, clicks, target)
        draw_points(pictures[0], previews[0].from_photo(clicks), max(4, sides(boxes[0]) * previews[0].zoom[0] / 45))
        pictures[1], rows = previews[1].draw(moved), point_rows(moved)
        maps = [
            model.similarity(source, clicks[-1:], photo, boxes[0], box)
            for photo, box in zip((source, target), boxes, strict=True)
        ]
        heat = _side_by_side(faces, [heat_colours(cosines[0, 0]) for cosines in maps])
    embeddings = np.concatenate([model.embed(photo, [box]) for photo, box in zip((source, target), boxes, strict=True)])
    parts = _side_by_side(faces, [part_colours(numbers) for numbers in model.parts(embeddings)])
    return *pictures, heat, parts, _side_by_side(faces, list(model.colours(embeddings))), rows, PROMPT


def _side_by_side(faces: list[Image.Image], layers: list[np.ndarray]) -> Image.Image:
    return contact_sheet(list(map(overlay, faces, layers)), columns=2)
