"""The Head pose tab: a photo or the webcam in; axes on each head and a table of angles out."""

from typing import Any

import gradio as gr

from space import inference
from space.common import CAT, PERSON, Preview, found_message, model_names, photo_input, photo_output, plain_errors
from zoo.media.images import load_image

PROMPT = "Drop a photo or use the webcam, and choose the species."
LEGEND = (
    "Blue is where the head faces, green is up, and red is the subject's left. Positive **yaw** turns the nose to the "
    "image's left, positive **pitch** looks up, and positive **roll** is clockwise."
)


def build() -> None:
    message = gr.Markdown(PROMPT, elem_id="pose-message")
    with gr.Row():
        photo = photo_input("Photo", "pose-photo", webcam=True)
        drawn = photo_output("Head axes", "pose-drawn")
    with gr.Row():
        with gr.Column():
            species = [(name.removeprefix("headpose-"), name) for name in model_names("headpose-")]
            model = gr.Radio(species, value="headpose-human", label="Species")
            examples = [[CAT, "headpose-cat"], [PERSON, "headpose-human"]]
            gr.Examples(examples, [photo, model], cache_examples=False, elem_id="pose-examples")
        with gr.Column():
            table = gr.Dataframe(headers=["face", "yaw", "pitch", "roll"], interactive=False, elem_id="pose-angles")
            gr.Markdown(LEGEND)
    outputs = [drawn, table, message]
    gr.on(
        [photo.change, model.change],
        head_pose,
        [photo, model],
        outputs,
        api_name="head_pose",
        trigger_mode="always_last",
    ).failure(lambda: (None, [], PROMPT), None, outputs, api_visibility="private")


def head_pose(path: str | None, model: str) -> tuple[Any, ...]:
    """Find the heads in a photo, and their yaw, pitch and roll in degrees."""
    if path is None:
        return None, [], PROMPT
    with plain_errors(path):
        photo = load_image(path)
        faces = inference.annotate(model, photo)
    rows = [[index, *angles] for index, angles in enumerate(faces.angles.round(1).tolist())]
    return Preview.of(photo).draw(faces), rows, found_message(faces)
