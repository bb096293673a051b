"""The finder on 12-megapixel collages of a dozen heads, and on photos without a head.

python benchmarks/scenes.py --empty DATA/no-face/test DATA/human/test DATA/cat/test DATA/dog/test
"""

import argparse
import itertools
import random
from pathlib import Path

import numpy as np

import zoo
from zoo.evaluation.photos import MIN_OVERLAP
from zoo.formats.imagefolder import Row, read_rows
from zoo.geometry.boxes import iou, sides
from zoo.media.images import load_image
from zoo.media.listing import find_images
from zoo.pipeline.base import Pipeline

COLUMNS, ROWS, CELL = 4, 3, 1000
HEAD_SIZES = (100, 400)
SCENES = 20


def score_scene(model: Pipeline, sets: list[list[Row]], background: Path) -> tuple[float, int]:
    """The share of a new collage's heads that are found, and how many boxes touch none of its photos."""
    scene, heads, photos = load_image(background).resize((COLUMNS * CELL, ROWS * CELL)), [], []
    for rows, cell in zip(itertools.cycle(sets), np.ndindex(COLUMNS, ROWS)):
        row = random.choice(rows)
        photo, box = load_image(row.file_name), np.array(row.box)
        zoom = min(random.uniform(*HEAD_SIZES) / float(sides(box)), CELL / max(photo.size))
        photo = photo.resize((int(photo.width * zoom), int(photo.height * zoom)))
        x, y = (CELL * index + random.randint(0, CELL - side) for index, side in zip(cell, photo.size, strict=True))
        scene.paste(photo, (x, y))
        heads.append(box * zoom + (x, y, x, y))
        photos.append((x, y, x + photo.width, y + photo.height))
    found = model.annotate(scene).boxes
    recall = (iou(np.array(heads), found) >= MIN_OVERLAP).any(1).mean()
    return recall, int((iou(found, np.array(photos)).max(1) == 0).sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="image folders with boxes")
    parser.add_argument("--empty", type=Path, required=True, help="a folder of photos without a head")
    parser.add_argument("--model", default="finder")
    args = parser.parse_args()
    random.seed(0)
    finder = zoo.from_pretrained(args.model)
    empty = find_images(args.empty)
    sets = list(map(read_rows, args.sets))
    recall, strays = np.mean([score_scene(finder, sets, random.choice(empty)) for _ in range(SCENES)], 0)
    alarms = np.mean([len(faces) > 0 for faces in finder.annotate_many(empty)])
    print(f"recall {recall:.3f}; stray boxes a scene {strays:.2f}; false alarms {alarms:.3f}")
