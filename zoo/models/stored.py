"""A model as a folder: config.json, model.safetensors and a card."""

import hashlib
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import torch
from huggingface_hub import ModelHubMixin
from pydantic import BeforeValidator, PositiveInt
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from zoo.errors import InputError
from zoo.files import atomic
from zoo.nn.encoder import Settings
from zoo.runtime.compiled import Compiled
from zoo.store.hub import upload

FORMAT_VERSION = 2
CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


class ModelConfig(Settings):
    # Version 2 only added keys with defaults, and tensors that may be absent.
    format_version: Annotated[Literal[2], BeforeValidator(lambda version: 2 if version == 1 else version)] = 2
    method: str
    crop_size: PositiveInt = 96  # pixels across the square around a head's box, as the network sees it


class StoredModel(Compiled, ModelHubMixin, library_name="zoo", pipeline_tag="keypoint-detection"):
    config: ModelConfig

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.card: str | None = None  # Markdown that travels with the weights

    def load_weights(self, path: Path) -> None:
        """Strictly: a missing, extra or misshapen tensor is an error."""
        try:
            self.load_state_dict(load_file(path))
        except (OSError, SafetensorError) as error:
            raise InputError(f"{path}: cannot read the weights ({error})") from error
        except RuntimeError as error:
            raise InputError(f"{path}: the weights do not match {CONFIG}. {error}") from error

    def fingerprint(self) -> str:
        """A digest of the config and the weights, which a new key with a default does not change."""
        config = self.config.model_dump_json(exclude_defaults=True).encode()
        return hashlib.sha256(config + save(_as_stored(self.float_state()))).hexdigest()

    def round_weights(self) -> None:
        """To the precision that they are stored in, so that saving changes no result."""
        self.load_state_dict(_as_stored(self.state_dict()))

    def save_pretrained(self, save_directory: str | Path, **options: Any) -> str | None:
        """Write the model's folder. An earlier model there is replaced, but nobody else's files are."""
        folder = Path(save_directory).expanduser()
        ours = (folder / CONFIG).is_file() and b'"format_version"' in (folder / CONFIG).read_bytes()
        foreign = [name for name in (CONFIG, WEIGHTS, CARD) if (folder / name).exists() and not ours]
        if foreign:
            raise InputError(f"{folder} holds a {foreign[0]} that is not a zoo model's; choose another folder")
        files = {
            CONFIG: (self.config.model_dump_json(indent=2) + "\n").encode(),
            WEIGHTS: save(_as_stored(self.state_dict())),
            CARD: (self.card or str(self.generate_model_card())).encode(),
        }
        with ExitStack() as drafts:  # no file is replaced until all are written
            for name, content in files.items():
                drafts.enter_context(atomic(folder / name)).write_bytes(content)
        if options.pop("push_to_hub", False):
            return self.push_to_hub(options.pop("repo_id", folder.name), **options)
        return None

    def push_to_hub(  # type: ignore[override]
        self, repo_id: str, *, private: bool = True, token: str | None = None, commit_message: str = "Upload with zoo"
    ) -> str:
        """Upload the model's folder in one commit, and return its address. Private unless you say otherwise."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return upload(Path(folder), repo_id, private is not False, token, commit_message)


def _as_stored(state: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    # Kernels take half the space in float16. The rest is small, and variances need float32's range.
    return {
        name: tensor.to("cpu", torch.float16 if tensor.ndim == 4 else tensor.dtype).contiguous()
        for name, tensor in state.items()
    }
