"""A visitor's own model. It is a zip that their browser keeps, and nothing in it may lead to another file."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

from space.files import offer
from zoo import InputError, list_models
from zoo.pipeline.base import Pipeline
from zoo.registry import METHODS, SHIPPED, assemble, read
from zoo.runtime.engines import Placement
from zoo.store.archives import unpacked
from zoo.store.folders import CONFIG, WEIGHTS, StoredModel

MAX_MEGABYTES = 50
HUB_ID = re.compile(r"(?:https://huggingface\.co/)?(\w[\w.-]*/\w[\w.-]*)/?", re.ASCII)
OF_POINTS = ("names", "mirror", "skeleton")
SMALL = 100  # no count or factor up to this makes a network too large


@lru_cache(maxsize=6)
def load(archive: str, device: str | None = None) -> Pipeline:
    return assemble(_stored(archive), Placement(device, cached=False))


def from_hub(text: str) -> str:
    """A public model, offered as a zip. The Space's own token and cache are not used."""
    if not (match := HUB_ID.fullmatch(text.strip())):
        raise InputError("A model on the Hub is written as user/name.")
    repo = match[1]
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "model").mkdir()
        try:
            for name in (CONFIG, WEIGHTS):
                found = get_hf_file_metadata(hf_hub_url(repo, name), token=False, timeout=10)
                if found.size is None or found.size > MAX_MEGABYTES * 2**20:
                    raise InputError(f"{repo}: its {name} is larger than {MAX_MEGABYTES} MB")
                place = Path(scratch) / "download"
                file = hf_hub_download(repo, name, revision=found.commit_hash, local_dir=place, token=False)
                Path(file).rename(folder / name)
        except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError, errors.HFValidationError):
            raise InputError(f"{repo}: not a public zoo model on the Hub. For a private one, load its zip") from None
        except (OSError, httpx2.HTTPError):
            raise InputError(f"{repo}: the Hub cannot be reached; try again") from None
        return offer(folder)


def _stored(archive: str) -> StoredModel:
    with unpacked(Path(archive)) as folder:
        methods = {key: method.config for key, method in METHODS.items()}
        _check(StoredModel.read(folder, methods, archive).config.model_dump(mode="json", exclude_defaults=True))
        return read(folder)


def _check(config: dict[str, Any]) -> None:
    """Before a network is built: a backbone names a path or a download, and a size asks for memory."""
    for key, value in _settings(config.get("base", config)):  # the rest of a fitted model's config has its own bounds
        small = value is None or (isinstance(value, int | float) and abs(value) <= SMALL)
        if not (key in OF_POINTS or small or (key, value) in _shipped_settings()):
            raise InputError(
                f"This page runs only models with the backbones and sizes of zoo's own, and this one's {key} is "
                f"{value!r:.60}. Use it with the command: zoo annotate --model."
            )


@cache
def _shipped_settings() -> list[tuple[str, Any]]:
    return [item for name in list_models() for item in _settings(json.loads((SHIPPED / name / CONFIG).read_bytes()))]


def _settings(config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        yield from _settings(value) if isinstance(value, dict) else [(key, value)]
