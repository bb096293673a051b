"""Time `faces-large` beside SuperAnimal's networks, from file to result. On an idle machine:

python benchmarks/animals.py DATA/farm/test
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from speed import SOURCE, SOURCE_BOX, TARGET, command, in_own_environment, milliseconds

import zoo
from zoo.media.listing import find_images

MODEL = "faces-large"
PEER = ("torch==2.14.1", "torchvision==0.29.1", "timm")


def main(folder: Path) -> None:
    paths, model = find_images(folder), zoo.from_pretrained(MODEL, device="cpu")
    list(model.annotate_many(paths[:4]))
    times = []
    for path in (paths[0], *paths):
        start = time.perf_counter()
        model.annotate(path)
        times.append(1000 * (time.perf_counter() - start))
    start = time.perf_counter()
    list(model.annotate_many(paths))
    many = 1000 * (time.perf_counter() - start) / len(paths)
    heavy, light = (in_own_environment("superanimal", PEER, detector, *paths[:3]) for detector in ("heavy", "light"))
    print(f"SuperAnimal's networks, with random weights: {heavy:.0f} ms; {light:.0f} with the light detector")
    ours = {"annotate, mean": np.mean(times[1:]), "annotate, median": np.median(times[1:]), "annotate_many": many}
    for name, taken in ours.items():
        print(f"{name}: {taken:.0f} ms, {heavy / taken:.1f} and {light / taken:.1f} times as fast")
    print(f"a given box: {milliseconds(partial(model.annotate, SOURCE, SOURCE_BOX[None])):.0f} ms")
    print(f"transfer, no boxes: {milliseconds(partial(model.transfer, SOURCE, [[203, 101]], TARGET)):.0f} ms")
    with tempfile.TemporaryDirectory() as scratch:
        for size in ((256, 144), (1920, 1080), (4000, 3000)):
            Image.open(paths[0]).resize(size).save(resized := Path(scratch) / "photo.jpg", quality=90)
            print("{}×{}: {:.0f} ms".format(*size, milliseconds(partial(model.annotate, resized))))
        for inputs in (paths[:1], paths):
            seconds, megabytes = command(*inputs, "--model", MODEL, "--out", Path(scratch) / "out.csv")
            print(f"zoo annotate, {len(inputs)} photos from a cold start: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="photos of animals")
    main(parser.parse_args().folder)
