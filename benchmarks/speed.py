"""Time every interface beside the peers, from file to result. On an idle machine:  python benchmarks/speed.py"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peers.dinov2 import Peer
from PIL import Image

import zoo
from zoo.files import cache_folder
from zoo.media.images import load_image
from zoo.media.listing import find_images
from zoo.media.video import write_video
from zoo.nn.hardware import fast_dtype

HERE = Path(__file__).parent
SOURCE, TARGET = (HERE.parent / "space" / "examples" / name for name in ("astronaut.jpg", "cat.jpg"))
SOURCE_BOX, TARGET_BOX = np.array([149.0, 38, 301, 190]), np.array([10.0, -115, 460, 335])
POINTS = np.array([[203.5, 101], [246.5, 103.5], [224, 126]])
PEERS = ("mediapipe==0.10.14", "dlib-bin", "face_recognition_models")
TURNS = 3  # ours and the peer's alternate, since a shared machine's speed drifts
CPU = torch.device("cpu")

Photos = dict[str, list[Path]]


def milliseconds(work: Callable[[], object], seconds: float = 1.5) -> float:
    """The median over about `seconds`, after a warm-up."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def make_photos(people: Path | None, folder: Path) -> Photos:
    """Each of the people at three sizes, and a crowd."""
    portraits = [load_image(path) for path in (find_images(people)[:20] if people else [SOURCE])]
    framed = [image.crop((0, 0, image.width, 3 * image.width // 4)) for image in portraits]
    crowd = Image.fromarray(np.tile(np.asarray(load_image(SOURCE).crop((100, 0, 350, 250))), (6, 8, 1)))
    groups = {
        f"{w}×{h}": [image.resize((w, h)) for image in framed[:count]]
        for w, h, count in ((256, 192, 20), (1024, 768, 20), (4000, 3000, 3))
    }
    photos: Photos = {}
    for name, images in (groups | {"2000×1500, 48 faces": [crowd]}).items():
        photos[name] = [folder / f"{len(photos)}-{index}.jpg" for index in range(len(images))]
        for image, path in zip(images, photos[name], strict=True):
            image.save(path, quality=90)
    return photos


def in_own_environment(script: str, packages: tuple[str, ...], *arguments: str | Path) -> Any:
    """The JSON that a peer's `script` prints. Peers need `packages` that cannot be installed beside ours."""
    python = cache_folder() / "peers" / script / "bin" / "python"
    if not (ready := python.with_name("ready")).exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        ready.touch()
    line = [python, "-I", HERE / "peers" / f"{script}.py", *arguments]
    return json.loads(subprocess.run(line, check=True, capture_output=True).stdout)


def peer(name: str, paths: list[Path]) -> tuple[float, float]:
    """Milliseconds and faces for a photo."""
    return in_own_environment("people", PEERS, name, *paths)


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of `zoo annotate`."""
    # Started by a small process, since a child's peak counts the memory of its parent at the fork.
    watch = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    watch += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    zoo_annotate = [sys.executable, "-m", "zoo", "annotate", "--overwrite", "--model", "dife-all", *map(str, arguments)]
    peak = subprocess.run([sys.executable, "-c", watch, *zoo_annotate], check=True, capture_output=True).stdout
    return time.perf_counter() - start, int(peak) / 1024


def album(paths: list[Path], count: int, folder: Path) -> Path:
    """A new folder of `count` links to `paths`."""
    links = Path(tempfile.mkdtemp(dir=folder))
    for index in range(count):
        os.link(paths[index % len(paths)], links / f"{index}.jpg")
    return links


def transfer(photos: Photos, folder: Path) -> None:
    pair = (SOURCE, POINTS, TARGET, SOURCE_BOX, TARGET_BOX)
    ours = milliseconds(partial(zoo.from_pretrained(device=CPU).transfer, *pair)) / 2
    theirs, dtype = min(
        (milliseconds(partial(Peer(dtype).transfer, *pair)) / 2, str(dtype))
        for dtype in {torch.float32, fast_dtype(CPU)}
    )
    print(
        f"transfer: {ours:.2f} ms a face. DINOv2-base in {dtype}: {theirs:.1f} ms. {theirs / ours:.0f} times as fast."
    )


def annotate(photos: Photos, folder: Path) -> None:
    model = zoo.from_pretrained(device=CPU)

    def in_turn(paths: list[Path], repeats: int) -> tuple[float, ...]:
        one = milliseconds(lambda: list(map(model.annotate, paths))) / len(paths)
        many = milliseconds(lambda: list(model.annotate_many(paths * repeats))) / len(paths) / repeats
        return one, many, *peer("mediapipe", paths)

    for name, paths in photos.items():
        turns = [in_turn(paths, 100 // len(paths) if name.startswith(("256", "1024")) else 4) for _ in range(TURNS)]
        one, many, theirs, their_faces = np.median(turns, 0)
        print(
            f"{name}: annotate {one:.1f} ms ({theirs / one:.2f} times MediaPipe's speed),",
            f"annotate_many {many:.1f} ms ({theirs / many:.2f} times),",
            f"{statistics.mean(map(len, model.annotate_many(paths))):.2f} faces;",
            f"MediaPipe {theirs:.1f} ms, {their_faces:.2f} faces;",
            "dlib {:.1f} ms, {:.2f} faces".format(*peer("dlib", paths)),
        )


def models(photos: Photos, folder: Path) -> None:
    for name in ("dife-all", "selftrain-human", "headpose-human", "sgll-human", "sgll-cat"):
        work = partial(zoo.from_pretrained(name, device=CPU).annotate, SOURCE, SOURCE_BOX[None])
        print(f"{name}, box given: {milliseconds(work, 0.5):.1f} ms")
    points = np.random.default_rng(0).uniform(SOURCE_BOX[:2], SOURCE_BOX[2:], (1, 68, 2))
    labelled = [(SOURCE, zoo.Faces(SOURCE_BOX[None], points, [f"p{index}" for index in range(68)]))] * 10
    start = time.perf_counter()
    zoo.from_pretrained(device=CPU).fit(labelled)
    print(f"fit, 10 faces of 68 points: {time.perf_counter() - start:.1f} s")


def cli(photos: Photos, folder: Path) -> None:
    paths, out = photos["1024×768"], ("--out", folder / "out.csv")
    for count in (1, 10, 1000, 10_000):
        print(
            "zoo annotate, {:,} photos of 1024×768, from a cold start: {:.1f} s, {:.0f} MB".format(
                count, *command(album(paths, count, folder), *out)
            )
        )
    scene = load_image(paths[0])
    for count in (300, 3000):
        views = ((index / 30, scene.crop((index % 90 * 2, 60, index % 90 * 2 + 854, 540))) for index in range(count))
        write_video(folder / "film.mp4", views)
        print(
            "zoo annotate, {:,} frames of 854×480: {:.1f} s, {:.0f} MB".format(
                count, *command(folder / "film.mp4", *out)
            )
        )


def memory(photos: Photos, folder: Path) -> None:
    """Long jobs on small pictures, to show any growth. This part takes ten minutes, so it runs only when named."""
    paths, out = photos["256×192"], ("--out", folder / "out.csv")
    for count in (2000, 20_000):
        print("{:,} thumbnails: {:.0f} s, {:.0f} MB".format(count, *command(album(paths, count, folder), *out)))
    scene = load_image(paths[0])
    for minutes in (6, 60):
        write_video(folder / "film.mp4", ((index / 25, scene.rotate(index % 20)) for index in range(minutes * 1500)))
        print(
            "{} minutes of 256×192 at 25 frames a second: {:.0f} s, {:.0f} MB".format(
                minutes, *command(folder / "film.mp4", *out)
            )
        )


def space(photos: Photos, folder: Path) -> None:
    from gradio_client import Client, handle_file

    from space.ui import build, launch

    client = Client(launch(build(), prevent_thread_lock=True, quiet=True), verbose=False, analytics_enabled=False)
    files = [handle_file(path) for path in (photos["1024×768"] * 10)[:10]]
    calls = {
        "annotate": (files[0], "dife-all"),
        "annotate_files": (files, "dife-all", "", "csv"),
        "transfer": (handle_file(SOURCE), POINTS.tolist(), files[0], "dife-all"),
        "head_pose": (files[0], "headpose-human"),
    }
    for name, arguments in calls.items():
        work = partial(client.predict, *arguments, api_name=f"/{name}")
        print(f"the Space's {name}, with uploads and downloads: {milliseconds(work):.0f} ms")


def trainers(photos: Photos, folder: Path) -> None:
    """Each shipped recipe's step, on the thumbnails: the time between a run's 10th step and its 30th."""
    from trainers.catalogue import TRAINERS
    from trainers.loop import train

    heads = album(photos["256×192"], 24, folder)
    for name, (method, recipe_class, default) in TRAINERS.items():
        if name in ("faces", "pose"):  # they need labels
            continue
        changes = {"steps": 30} | {
            "sgll": {"epochs": 1, "views": 0},
            "selftrain": {"rounds": 1, "landmarks": 4, "spares": 0, "clusters": 8},
        }.get(name, {})
        recipe = recipe_class.read(default, name, changes).on([("human", str(heads))])
        stamps = list[float]()
        timed = type(
            "Timed",
            (method,),
            {
                "stepped": lambda self, stamps=stamps, method=method: (
                    method.stepped(self),
                    stamps.append(time.perf_counter()),
                )
            },
        )
        train(timed, recipe, None, folder / name)
        print(f"trainers.{name}: {1000 * np.median(np.diff(stamps[10:])):.0f} ms a step of {recipe.batch_size}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (transfer, annotate, models, cli, space, trainers, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:-1])
    parser.add_argument("--people", type=Path, help="a folder of photos of one person each (default: the example)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = make_photos(args.people, Path(scratch))
        for part in args.only:
            parts[part](made, Path(scratch))
