"""Self-training beyond faces: learn from a mouse's video with no labels, and measure on a DeepLabCut project's frames.

python benchmarks/mouse.py VIDEO PROJECT RUN
"""

import json
import sys
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import zoo
from trainers.loop import train
from trainers.selftrain.method import SelfTrainMethod
from trainers.selftrain.recipe import SelfTrainRecipe
from zoo.evaluation.discovery import discovery_error
from zoo.evaluation.labelled import read_labelled
from zoo.formats.imagefolder import METADATA
from zoo.formats.reading import read_records
from zoo.formats.records import with_images
from zoo.geometry.boxes import boxes_at
from zoo.media.video import frames

FRAME_STEP = 4
CONTRAST = 50  # grey levels from the background
ROOM = 1.9  # a box's side, in typical body lengths


def moving_boxes(images: list[Image.Image]) -> np.ndarray:
    """(N, 4): squares of one size around the largest blob that differs from the median image."""
    greys = np.stack([np.asarray(image.convert("L").reduce(2), np.int16) for image in images])
    centres, areas = [], []
    for difference in np.abs(greys - np.median(greys, 0)) > CONTRAST:
        blobs, _ = ndimage.label(ndimage.binary_opening(difference, iterations=2))
        blob = blobs == np.bincount(blobs.ravel(), minlength=2)[1:].argmax() + 1
        centres.append(2 * np.array(ndimage.center_of_mass(blob))[::-1] + 0.5)
        areas.append(4 * blob.sum())
    return boxes_at(np.array(centres), np.full(len(images), ROOM * (2 * np.median(areas)) ** 0.5))


def write_folder(folder: Path, images: list[Image.Image], points: list[np.ndarray] | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for index, (image, box) in enumerate(zip(images, moving_boxes(images), strict=True)):
        image.save(folder / f"{index}.jpg", quality=95)
        rows.append({"file_name": f"{index}.jpg", "box": box.tolist(), "points": points and points[index].tolist()})
    (folder / METADATA).write_text("".join(json.dumps(row) + "\n" for row in rows))


def main(video: Path, project: Path, run: Path) -> None:
    write_folder(run / "frames", [frame.image() for frame in islice(frames(video), 0, None, FRAME_STEP)])
    records, images = zip(*with_images(read_records(project)), strict=True)
    write_folder(run / "labelled", list(images), [record.faces.points[0] for record in records])
    model = zoo.from_pretrained(train(SelfTrainMethod, SelfTrainRecipe.read("object", "selftrain", {}), run, run))
    rows = read_labelled(run / "labelled")
    figures = discovery_error(model, rows[::2], rows[1::2]).figures()
    print(json.dumps({key: round(value, 2) for key, value in figures.items()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
