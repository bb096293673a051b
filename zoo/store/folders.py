"""A model at rest, and its folder: config.json, model.safetensors and a card."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from zoo.errors import InputError, explain
from zoo.files import atomic
from zoo.store.configs import FORMAT_VERSION, ModelConfig
from zoo.store.hub import upload

CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"
RANGES = "ranges"  # the tensor (L, 2) beside an `encoder` that holds the range of each of its activations
SAVED_WITH = "saved_with"  # the key, in the weights' metadata, of the other files' checksums
BLANK_CARD = "---\nlibrary_name: zoo\npipeline_tag: keypoint-detection\n---\n"


@dataclass(frozen=True, eq=False)
class StoredModel:
    """Its weights are read-only: whatever is made from them, such as a graph, stays true to them."""

    config: ModelConfig
    weights: Mapping[str, np.ndarray]
    card: str | None = None  # Markdown that travels with the weights

    def __post_init__(self) -> None:
        for array in self.weights.values():
            array.flags.writeable = False

    @classmethod
    def read(cls, folder: Path, configs: Mapping[str, type[ModelConfig]], name: str) -> Self:
        """The model in `folder`, which messages call `name`. `configs` holds each known method's class."""
        config = _read_config(folder / CONFIG, configs, name)
        try:
            weights = load_file(folder / WEIGHTS)
        except (OSError, SafetensorError, TypeError) as error:  # NumPy has no type for some tensors
            raise InputError(f"{folder / WEIGHTS}: cannot read the weights ({error})") from error
        card = (folder / CARD).read_text("utf-8", errors="replace") if (folder / CARD).exists() else None
        return cls(config, weights, card)

    def fingerprint(self) -> str:
        """A digest of the config and the weights, which a new key with a default does not change."""
        config = self.config.model_dump_json(exclude_defaults=True).encode()
        weights = {name: array for name, array in as_stored(self.weights).items() if name != RANGES}
        return hashlib.sha256(config + save(weights)).hexdigest()

    def save_pretrained(self, folder: str | Path) -> None:
        """Write the model's folder. An earlier model there is replaced only as zoo wrote it, with nothing edited."""
        folder = Path(folder).expanduser()
        files = {
            CONFIG: (self.config.model_dump_json(indent=2) + "\n").encode(),
            CARD: (self.card or BLANK_CARD).encode(),
        }
        checksums = json.dumps({name: hashlib.sha256(content).hexdigest() for name, content in files.items()})
        files[WEIGHTS] = save(as_stored(self.weights), {SAVED_WITH: checksums})
        for name in sorted(files.keys() - _as_saved(folder)):
            if (path := folder / name).exists() and not self._loses_nothing(path, files[name]):
                raise InputError(
                    f"{folder} holds a {name} that is not a zoo model's as this release saved it; "
                    "move it away, or choose another folder"
                )
        with ExitStack() as drafts:  # no file is replaced until all are written
            for name, content in files.items():
                drafts.enter_context(atomic(folder / name)).write_bytes(content)

    def _loses_nothing(self, path: Path, content: bytes) -> bool:
        """Whether `content` says what the file at `path` does, as when a model is saved where it was loaded from."""
        with suppress(InputError, SafetensorError, TypeError):
            if path.name == CONFIG:
                return _read_config(path, {self.config.method: type(self.config)}, "") == self.config
            if path.name == WEIGHTS:
                return save(as_stored(load_file(path))) == save(as_stored(self.weights))
        return path.read_bytes().splitlines() == content.splitlines()

    def push_to_hub(self, repo: str, private: bool, token: str | None, message: str) -> str:
        """Upload the model's folder in one commit, and return its address."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return upload(Path(folder), repo, private, token, message)


def as_stored(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Copies in which kernels are float16, for half the space. The rest is small, and needs float32's range."""
    return {
        name: array.astype(array.dtype if array.dtype.kind != "f" else "f2" if array.ndim == 4 else "f4", order="C")
        for name, array in weights.items()
    }


def _as_saved(folder: Path) -> set[str]:
    """Which files in `folder` are as `save_pretrained` left them. The weights hold the others' checksums."""
    with suppress(OSError, SafetensorError, KeyError), safe_open(folder / WEIGHTS, "numpy") as weights:
        checksums = json.loads((weights.metadata() or {})[SAVED_WITH])
        present = {name: (folder / name).read_bytes() for name in (CONFIG, CARD) if (folder / name).is_file()}
        return {WEIGHTS, *(name for name in present if hashlib.sha256(present[name]).hexdigest() == checksums[name])}
    return set()


def _read_config(path: Path, configs: Mapping[str, type[ModelConfig]], name: str) -> ModelConfig:
    try:
        values = json.loads(path.read_bytes())
        version, method = int(values["format_version"]), str(values["method"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name}: not a zoo model: it needs a {CONFIG} with format_version and method") from error
    if version > FORMAT_VERSION or method not in configs:
        raise InputError(f"{name}: a {method} model in format version {version} needs a newer zoo; upgrade it")
    try:
        return configs[method].model_validate(values)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
