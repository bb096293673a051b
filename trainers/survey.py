"""What a recipe's folders hold, so that a run can tell when its photos have changed."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from trainers.recipe import Recipe
from zoo.files import digest
from zoo.formats.imagefolder import METADATA, read_rows
from zoo.jobs.inputs import list_inputs
from zoo.media.listing import LeftOut, find_images


class Survey(NamedTuple):
    digest: str  # of the photos' bytes and their labels; datasets on the Hub do not count
    newest: float  # when the last photo arrived or changed
    left_out: LeftOut


def survey(recipe: Recipe, root: Path | None) -> Survey:
    whole, newest, left_out = hashlib.sha256(), 0.0, LeftOut()
    for source in recipe.sources:
        folder, files = (root or Path()) / source.path, []
        if (folder / METADATA).exists():
            whole.update(digest(folder / METADATA).encode())
            files = [Path(row.file_name) for row in read_rows(folder)]
        elif recipe.TAKES_VIDEO and folder.exists():
            files = list(map(Path, list_inputs([folder], left_out)))
        elif folder.is_dir():
            files = find_images(folder, left_out)
        for file in dict.fromkeys(files[: source.limit]):
            with suppress(OSError):  # training reports it
                whole.update(digest(file).encode())
                newest = max(newest, os.path.getctime(file))
    return Survey(whole.hexdigest(), newest, left_out)
