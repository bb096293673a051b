"""Time `transfer` beside DINOv2-base matching, `annotate`, `fit` and the Space, from file to result.

On an idle machine:  python benchmarks/speed.py
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from peer import Peer
from PIL import Image

import zoo
from zoo.hardware import fast_dtype
from zoo.images import load_image

EXAMPLES = Path(__file__).parents[1] / "space" / "examples"
SOURCE, TARGET = EXAMPLES / "astronaut.jpg", EXAMPLES / "cat.jpg"
SOURCE_BOX, TARGET_BOX = np.array([149.0, 38, 301, 190]), np.array([10.0, -115, 460, 335])
POINTS = np.array([[203.5, 101], [246.5, 103.5], [224, 126]])
CPU = torch.device("cpu")


def milliseconds(work: Callable[[], object], seconds: float = 3) -> float:
    """The median over about `seconds`, after a warm-up."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def time_transfer(model_name: str) -> None:
    pair = (SOURCE, POINTS, TARGET, SOURCE_BOX, TARGET_BOX)
    ours = milliseconds(partial(zoo.from_pretrained(model_name, device=CPU).transfer, *pair)) / 2
    precisions = {torch.float32, fast_dtype(CPU)}
    peer, dtype = min((milliseconds(partial(Peer(dtype).transfer, *pair)) / 2, str(dtype)) for dtype in precisions)
    print(f"transfer: {ours:.2f} ms a face. DINOv2-base in {dtype}: {peer:.1f} ms. {peer / ours:.1f} times as fast.")


def time_annotate(model_name: str, folder: Path) -> None:
    model, person = zoo.from_pretrained(model_name, device=CPU), load_image(SOURCE)
    crowd = Image.fromarray(np.tile(np.asarray(person.crop((100, 0, 350, 250))), (6, 8, 1)))
    photos = {
        "256×256": person.resize((256, 256)),
        "1024×768": person.crop((0, 0, 512, 384)).resize((1024, 768)),
        "4000×3000": person.crop((0, 0, 512, 384)).resize((4000, 3000)),
        "2000×1500, 48 faces": crowd,
    }
    for index, (name, photo) in enumerate(photos.items()):
        photo.save(folder / f"{index}.jpg", quality=90)
        print(f"annotate, {name}: {milliseconds(partial(model.annotate, folder / f'{index}.jpg')):.1f} ms")
    many = milliseconds(lambda: list(model.annotate_many([folder / "1.jpg"] * 64))) / 64
    print(f"annotate_many, 1024×768: {many:.1f} ms a photo")
    command = [sys.executable, "-m", "zoo", "annotate", str(folder / "1.jpg"), "--model", model_name, "--overwrite"]
    cold = milliseconds(
        partial(subprocess.run, [*command, "--out", str(folder / "out.csv")], check=True, capture_output=True)
    )
    print(f"zoo annotate, one photo, from a cold start: {cold / 1000:.1f} s")


def time_fit(model_name: str) -> None:
    model = zoo.from_pretrained(model_name, device=CPU)
    points = np.random.default_rng(0).uniform(SOURCE_BOX[:2], SOURCE_BOX[2:], (1, 68, 2))
    labelled = [(SOURCE, zoo.Faces(SOURCE_BOX[None], points, [f"p{index}" for index in range(68)]))] * 10
    print(f"fit, 10 faces of 68 points: {milliseconds(partial(model.fit, labelled)) / 1000:.1f} s")


def time_space(photo: Path) -> None:
    from gradio_client import Client, handle_file

    from space.ui import build, launch

    client = Client(launch(build(), prevent_thread_lock=True, quiet=True), verbose=False, analytics_enabled=False)
    call = partial(client.predict, handle_file(photo), "dife-all", api_name="/annotate")
    print(f"the Space's annotate, 1024×768, with upload and downloads: {milliseconds(call):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="dife-all")
    name = parser.parse_args().model
    time_transfer(name)
    with tempfile.TemporaryDirectory() as scratch:
        time_annotate(name, Path(scratch))
        time_fit(name)
        time_space(Path(scratch) / "1.jpg")
