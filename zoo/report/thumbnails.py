"""Small pictures of samples, from whichever of their files can still be read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.formats.locating import Locator
from zoo.geometry.boxes import squares, to_crop
from zoo.geometry.crops import crop
from zoo.media.drawing import data_uri, draw_faces
from zoo.media.images import load_image
from zoo.media.video import frames_at
from zoo.report.results import NONE, Results
from zoo.report.samples import Sample
from zoo.runtime.workers import in_parallel

SIDE, CONTEXT = 240, 1.25  # in pixels, and in sides of a head's box

Key = tuple[int, int, int | None]  # the file, the frame and any head


class Thumbnail(NamedTuple):
    picture: str = ""  # a data URI
    failure: str = "this frame is not in the file"  # why there is none


def key(sample: Sample) -> Key:
    return int(sample.place["file"]), int(sample.place["frame"]), sample.head


def thumbnails(results: Results, samples: Iterable[Sample], table: Path) -> dict[Key, Thumbnail]:
    """Each file is opened once. It is looked for from the current folder, and from the table's."""
    by_file, locator = defaultdict[int, list[Sample]](list), Locator()
    for sample in samples:
        by_file[sample.place["file"]].append(sample)

    def of_file(wanted: list[Sample]) -> dict[Key, Thumbnail]:
        made = dict.fromkeys(map(key, wanted), Thumbnail())
        try:
            path = _located(results.files[wanted[0].place["file"]], table, locator)
            for frame, image in _pictures(path, wanted):
                for one in [one for one in made if one[1] == frame]:
                    made[one] = Thumbnail(data_uri(_small(image, None if one[2] is None else results.faces[one[2]])))
        except InputError as error:
            failed = Thumbnail(failure=str(error).rpartition(": ")[2])
            return {one: thumbnail if thumbnail.picture else failed for one, thumbnail in made.items()}
        return made

    return {one: small for made in in_parallel(of_file, list(by_file.values())) for one, small in made.items()}


def _located(name: str, table: Path, locator: Locator) -> Path:
    found = {place.resolve() for place in locator.find(name, Path(), table.parent)}
    if len(found) != 1:
        raise InputError("two files have this name, here and beside the table" if found else "file not found")
    return found.pop()


def _pictures(path: Path, samples: list[Sample]) -> Iterator[tuple[int, Image.Image]]:
    times = {int(sample.place["frame"]): float(sample.place["time"]) for sample in samples}
    if times.pop(NONE, None) is not None:
        yield NONE, load_image(path)
    if times:
        yield from ((frame.index, frame.image()) for frame in frames_at(path, times))


def _small(image: Image.Image, head: Faces | None) -> Image.Image:
    if head is None:
        return ImageOps.contain(image, (SIDE, SIDE))
    view = squares(head.boxes, CONTEXT)
    box, points = ((to_crop(some, view) + 1) * SIDE / 2 - 0.5 for some in (head.boxes.reshape(1, 2, 2), head.points))
    picture = Image.fromarray(crop(image, view[0], SIDE))
    return draw_faces(
        picture, np.reshape(box, (1, 4)), points, head.scores, head.angles, skeleton=head.skeleton, outlined=False
    )
