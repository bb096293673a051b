"""Training images through `datasets`: a folder, with or without metadata.jsonl, or a dataset on the Hub."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import datasets
import numpy as np
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id
from PIL import Image
from pydantic import ValidationError
from tqdm.auto import tqdm

from trainers.recipe import Source
from trainers.sampling import from_each_folder
from zoo.errors import InputError, explain
from zoo.formats.imagefolder import METADATA, Labels, read_rows
from zoo.media.images import load_image
from zoo.media.listing import find_images


class Photo(NamedTuple):
    image: Image.Image
    labels: Labels
    name: str  # of its file

    @property
    def box(self) -> np.ndarray:
        return np.array(self.labels.box)


def open_dataset(source: Source, root: Path | None) -> datasets.Dataset:
    """`source` in a fixed random order. Its `image` column is undecoded, so that zoo's own loader reads every image."""
    folder = (root or Path()) / source.path
    if folder.is_dir():
        dataset = _folder(folder)
    elif root is None and _is_hub_id(source.path):
        try:
            dataset = datasets.load_dataset(source.path, split="train")
        except (OSError, ValueError) as error:
            raise InputError(f"{source.path}: neither a folder nor a dataset on the Hub ({error})") from error
    else:
        raise InputError(f"{folder}: no such folder")
    if "image" not in dataset.column_names or len(dataset) == 0:
        raise InputError(f"{folder}: holds no images")
    dataset = dataset.take(min(source.limit or len(dataset), len(dataset)))
    dataset = dataset.cast_column("image", datasets.Image(decode=False)).shuffle(seed=0, keep_in_memory=True)
    return dataset.select(range(min(source.most or len(dataset), len(dataset))), keep_in_memory=True)


def photos(source: Source, root: Path | None) -> Iterator[Photo]:
    """Each row's upright image and labels. A file that cannot be read is reported and skipped."""
    for row in tqdm(open_dataset(source, root), desc=source.path, unit="image", leave=False, mininterval=1):
        try:
            yield Photo(load_image(row["image"]), Labels.model_validate(row), row["image"]["path"] or "")
        except ValidationError as error:
            raise InputError(f"{source.path}, {row['image']['path']}: {explain(error)}") from None
        except InputError as error:
            tqdm.write(f"Skipped {error}")


def _folder(folder: Path) -> datasets.Dataset:
    # Listed here rather than by the imagefolder loader, which skips HEIC and takes subfolders for splits.
    if (folder / METADATA).exists():
        rows = read_rows(folder)
        columns = {key: [getattr(row, key) for row in rows] for key in ("box", "anchors")}
        return datasets.Dataset.from_dict({"image": [row.file_name for row in rows], **columns})
    paths = find_images(folder)
    if len({path.parent for path in paths}) > 1:  # so that a limit leaves no species out
        paths = from_each_folder(paths)
    return datasets.Dataset.from_dict({"image": list(map(str, paths))})


def _is_hub_id(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return "/" in name
