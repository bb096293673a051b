"""Time each interface on small and large inputs, with its memory. On an idle machine:  python benchmarks/scaling.py"""

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timing import POINTS, SOURCE, SOURCE_BOX, TARGET, album, command, milliseconds, pan, peer

import zoo
from zoo.media.images import load_image
from zoo.media.listing import find_images
from zoo.media.video import write_video
from zoo.pipeline.base import Pipeline

SMALL = "faces-small"

Photos = dict[str, list[Path]]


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


def sizes(photos: Photos, folder: Path) -> None:
    for name, paths in photos.items():
        print("{}: MediaPipe {:.1f} ms, {:.2f} faces".format(name, *peer("people", "mediapipe", *paths)), end="; ")
        print("dlib {:.1f} ms, {:.2f} faces".format(*peer("people", "dlib", *paths)))
        for model_name in (SMALL, "dife-all", "faces-large"):
            print(f"  {model_name}:", _on_photos(zoo.from_pretrained(model_name, device="cpu"), paths))


def _on_photos(model: Pipeline, paths: list[Path]) -> str:
    paths, repeats = (paths, 4) if model.config.small else (paths[:2], 1)
    faces = statistics.mean(map(len, model.annotate_many(paths)))
    one = milliseconds(lambda: list(map(model.annotate, paths))) / len(paths)
    many = milliseconds(lambda: list(model.annotate_many(paths * repeats))) / len(paths) / repeats
    return f"annotate {one:.1f} ms, annotate_many {many:.1f} ms, {faces:.2f} faces"


def models(photos: Photos, folder: Path) -> None:
    for name in ("faces-large", SMALL, "dife-all", "selftrain-human", "headpose-human", "sgll-human", "sgll-cat"):
        work = partial(zoo.from_pretrained(name, device="cpu").annotate, SOURCE, SOURCE_BOX[None])
        print(f"{name}, box given: {milliseconds(work, 0.5):.1f} ms")
    work = partial(zoo.from_pretrained("faces-large", device="cpu").transfer, SOURCE, POINTS, TARGET)
    print(f"faces-large's transfer, no boxes: {milliseconds(work):.0f} ms")
    points = np.random.default_rng(0).uniform(SOURCE_BOX[:2], SOURCE_BOX[2:], (1, 68, 2))
    labelled = [(SOURCE, zoo.Faces(SOURCE_BOX[None], points, [f"p{index}" for index in range(68)]))] * 10
    start = time.perf_counter()
    zoo.from_pretrained("dife-all", device="cpu").fit(labelled)
    print(f"dife-all's fit, 10 faces of 68 points: {time.perf_counter() - start:.1f} s")


def cli(photos: Photos, folder: Path) -> None:
    """From a cold start, with ten times the input to show any growth in memory."""
    paths, out = photos["1024×768"], ("--out", folder / "out.csv")
    for name, fewest in ((SMALL, 300), ("faces-large", 4)):
        for count in (1, fewest, 10 * fewest):
            taken = command(album(paths, count, folder), "--model", name, *out)
            print("zoo annotate, {}, {:,} photos of 1024×768: {:.1f} s, {:.0f} MB".format(name, count, *taken))
    for count in (100, 1000):
        film = pan(load_image(SOURCE), (1280, 720), count, folder / "film.mp4")
        for name in (SMALL, "faces-large"):
            taken = command(film, "--model", name, *out)
            print("zoo annotate, {}, {:,} frames of 1280×720: {:.1f} s, {:.0f} MB".format(name, count, *taken))


def memory(photos: Photos, folder: Path) -> None:
    """Long jobs on small pictures, to show any growth. This part takes ten minutes, so it runs only when named."""
    paths, out = photos["256×192"], ("--model", SMALL, "--out", folder / "out.csv")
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
    parts = {part.__name__: part for part in (sizes, models, cli, space, trainers, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:-1])
    parser.add_argument("--people", type=Path, help="a folder of photos of one person each (default: the example)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = make_photos(args.people, Path(scratch))
        for part in args.only:
            parts[part](made, Path(scratch))
