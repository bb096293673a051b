"""Time zoo beside its peers, from file to result. On an idle machine:

python benchmarks/speed.py --people DATA/human68/test --animals DATA/farm/test --video ONE_PERSON_720P.mp4

What is not given is made from the example photos. The first run installs the peers in environments of their own.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps
from timing import (
    POINTS,
    SOURCE,
    SOURCE_BOX,
    TARGET,
    TARGET_BOX,
    album,
    command,
    milliseconds,
    pan,
    peer,
    peer_line,
    watched,
)

import zoo
from zoo.media.images import load_image
from zoo.media.listing import find_images
from zoo.media.video import frames, length

PARTS = ("photos", "video", "start", "animals", "transfer")
TURNS = 3  # ours and the peer's alternate, since a shared machine's speed drifts
SCENES, PEOPLE, SCENE = 12, 3, (1024, 768)
ANIMALS = 24  # photos


class Race:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder, self.out = args, folder, ("--out", folder / "out.csv")

    @cached_property
    def scenes(self) -> list[Path]:
        """Photos of several people each. Unless they are given, portraits stand side by side."""
        if self.args.scenes:
            return find_images(self.args.scenes)[:SCENES]
        example, given = load_image(SOURCE).crop((110, 0, 340, 290)), self.args.people
        portraits = list(map(load_image, find_images(given)[: PEOPLE * SCENES])) if given else [example]
        side = SCENE[0] // PEOPLE
        paths = [self.folder / f"scene-{index}.jpg" for index in range(SCENES)]
        for index, path in enumerate(paths):
            people = [portraits[(PEOPLE * index + place) % len(portraits)] for place in range(PEOPLE)]
            scene = people[0].resize((8, 6)).resize(SCENE, Image.Resampling.BICUBIC)
            for place, person in enumerate(people):
                scene.paste(ImageOps.fit(person, (side, 440)), (side * place, 100 + 60 * place))
            scene.save(path, quality=90)
        return paths

    @cached_property
    def film(self) -> Path:
        return self.args.video or pan(load_image(SOURCE), (1280, 720), 150, self.folder / "film.mp4")

    def photos(self) -> None:
        model, paths = zoo.from_pretrained(self.args.small, device="cpu"), self.scenes
        one, many, theirs, their_faces = in_turns(
            lambda: milliseconds(lambda: list(map(model.annotate, paths)), 1) / len(paths),
            lambda: milliseconds(lambda: list(model.annotate_many(paths * 5)), 1) / len(paths) / 5,
            lambda: peer("people", "mediapipe", *paths),
        )
        faces = statistics.mean(map(len, model.annotate_many(paths)))
        print(f"Photos of several people. Faces found in each: {faces:.2f}; by MediaPipe: {their_faces:.2f}")
        report("faces-small, annotate", one, "MediaPipe", theirs)
        report("faces-small, annotate_many", many, "MediaPipe", theirs)
        few, lots = (command(album(paths, n, self.folder), "--model", self.args.small, *self.out) for n in (50, 500))
        report("faces-small, zoo annotate, each further photo", (lots[0] - few[0]) / 0.45, "MediaPipe", theirs)
        print(f"  its memory for 50 and 500 photos: {few[1]:.0f} and {lots[1]:.0f} MB")

    def video(self) -> None:
        model, count = zoo.from_pretrained(self.args.small, device="cpu"), length(self.film).frames
        ours, theirs, _ = in_turns(
            lambda: milliseconds(lambda: list(model.annotate_video(self.film)), 1) / count,
            lambda: peer("people", "tracking", self.film),
        )
        print("A frame of {}×{} video".format(*next(frames(self.film)).size))
        report("faces-small, annotate_video", ours, "MediaPipe, tracking", theirs)
        films = Path(tempfile.mkdtemp(dir=self.folder))
        for index in range(10):
            (films / f"{index}{self.film.suffix}").write_bytes(self.film.read_bytes())
        few, lots = (command(inputs, "--model", self.args.small, *self.out) for inputs in (self.film, films))
        further = 1000 * (lots[0] - few[0]) / (9 * count)
        report("faces-small, zoo annotate, each further frame", further, "MediaPipe, tracking", theirs)
        print(f"  its memory for 1 and 10 videos: {few[1]:.0f} and {lots[1]:.0f} MB")

    def start(self) -> None:
        ours = partial(command, self.scenes[0], "--model", self.args.small, *self.out)
        theirs = partial(watched, peer_line("people", "start", self.scenes[0]))
        ours(), theirs()  # the first run of each fills its caches
        seconds, _, their_seconds, _ = in_turns(ours, theirs)
        print("One photo, from the start of a process to its exit")
        report("faces-small, zoo annotate", 1000 * seconds, "MediaPipe", 1000 * their_seconds)

    def animals(self) -> None:
        model = zoo.from_pretrained("faces-large", device="cpu")
        paths = find_images(self.args.animals) if self.args.animals else [TARGET]
        paths = [paths[index * len(paths) // ANIMALS] for index in range(ANIMALS)]
        list(model.annotate_many(paths[:2])), model.annotate(paths[0])
        heavy, light = (peer("superanimal", detector, *paths[:2]) for detector in ("heavy", "light"))
        print(f"SuperAnimal's networks have random weights here. With its light detector they take {light:.0f} ms")
        for name, results in (
            ("annotate", map(model.annotate, paths)),
            ("annotate_many", model.annotate_many(paths)),
            ("annotate_video, a frame", model.annotate_video(self.film)),
        ):
            start = time.perf_counter()
            count = sum(1 for _ in results)
            report(f"faces-large, {name}", 1000 * (time.perf_counter() - start) / count, "SuperAnimal", heavy)

    def transfer(self) -> None:
        import torch
        from peers.dinov2 import Peer

        from zoo.nn.hardware import fast_dtype

        pair, dtype = (SOURCE, POINTS, TARGET, SOURCE_BOX, TARGET_BOX), fast_dtype(torch.device("cpu"))
        models = zoo.from_pretrained("dife-all", device="cpu"), Peer(dtype)
        ours, theirs = (milliseconds(partial(model.transfer, *pair)) / 2 for model in models)
        print("A face in transfer, with boxes given")
        report("dife-all", ours, f"DINOv2-base in {dtype}", theirs)


def in_turns(*measures: Callable[[], ArrayLike]) -> np.ndarray:
    """The median of each figure that `measures` give."""
    return np.median([np.hstack([measure() for measure in measures]) for _ in range(TURNS)], 0)


def report(work: str, ours: float, other: str, theirs: float) -> None:
    print(f"  {work}: {ours:,.2f} ms; {other}: {theirs:,.2f} ms; {theirs / ours:.2f} times its speed", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--small", default="faces-small", help="a model to time in its place")
    parser.add_argument("--people", type=Path, help="a folder of portraits, from which scenes are made")
    parser.add_argument("--scenes", type=Path, help="or a folder of uncropped photos of several people")
    parser.add_argument("--animals", type=Path, help="a folder of photos of animals")
    parser.add_argument("--video", type=Path, help="of one person")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(arguments, Path(scratch))
        for part in arguments.only:
            getattr(race, part)()
