"""From a name, a folder or a Hub id to a loaded model."""

import difflib
import json
import os
import re
from functools import cache
from pathlib import Path

import torch
from pydantic import ValidationError

from zoo.errors import InputError, explain
from zoo.models.base import Model
from zoo.models.dife import Dife, DifeConfig
from zoo.models.finder import Finder, FinderConfig
from zoo.models.headpose import HeadPose, HeadPoseConfig
from zoo.models.selftrain import SelfTrain, SelfTrainConfig
from zoo.models.sgll import Sgll, SgllConfig
from zoo.models.stored import CARD, CONFIG, FORMAT_VERSION, WEIGHTS, ModelConfig
from zoo.nn.hardware import choose_device
from zoo.store.hub import download, namespace

SHIPPED = Path(__file__).parent / "weights"
DEFAULT_MODEL = "dife-all"
METHODS: dict[str, tuple[type[Model], type[ModelConfig]]] = {
    "dife": (Dife, DifeConfig),
    "finder": (Finder, FinderConfig),
    "headpose": (HeadPose, HeadPoseConfig),
    "selftrain": (SelfTrain, SelfTrainConfig),
    "sgll": (Sgll, SgllConfig),
}


def list_models() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG}"))


def from_pretrained(
    name: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    device: str | torch.device | None = None,
    revision: str | None = None,
) -> Model:
    """Load a shipped model, a model folder, or "user/repo" from the Hub, onto CUDA or MPS where present."""
    folder = _folder(name, revision)
    model = build(_read_config(folder / CONFIG, str(name)))
    model.load_weights(folder / WEIGHTS)
    if (folder / CARD).exists():
        model.card = (folder / CARD).read_text(encoding="utf-8")
    for part, network in model.named_modules(prefix=folder.name) if folder.parent == SHIPPED else ():
        if isinstance(network, Model):
            network.shipped_as = part
    return model.to(choose_device(device), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def build(config: ModelConfig) -> Model:
    """A model with random weights."""
    return METHODS[config.method][0](config)


@cache
def shipped(name: str, device: torch.device) -> Model:
    """One shared copy of a shipped model, for the package's own use."""
    return from_pretrained(SHIPPED / name, device=device)


def _folder(name: str | os.PathLike[str], revision: str | None) -> Path:
    path, is_shipped = Path(name).expanduser(), isinstance(name, str) and name in list_models()
    if is_shipped and (path / CONFIG).exists():
        raise InputError(f'"{name}" is both a shipped model and a folder here; write "./{name}" or "{SHIPPED / name}"')
    if isinstance(name, str) and namespace() and re.fullmatch(r"\w[\w.-]*", name) and not (path / CONFIG).exists():
        return download(f"{namespace()}/{name}", revision, [CONFIG, WEIGHTS, CARD])
    if is_shipped or path.is_dir():
        if revision is not None:
            raise InputError(f"{name}: only a model on the Hub has revisions")
        return SHIPPED / name if is_shipped else path
    if isinstance(name, str) and name.count("/") == 1 and not name.startswith((".", "/", "~")):
        return download(name, revision, [CONFIG, WEIGHTS, CARD])
    near = difflib.get_close_matches(str(name).lower(), list_models())
    hint = f"Did you mean {' or '.join(near)}?" if near else f"The shipped models are {', '.join(list_models())}."
    raise InputError(f"{name}: not a shipped model, a folder or a Hub id. {hint}")


def _read_config(path: Path, name: str) -> ModelConfig:
    try:
        values = json.loads(path.read_bytes())
        version, method = int(values["format_version"]), str(values["method"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name}: not a zoo model: it needs a {CONFIG} with format_version and method") from error
    if version > FORMAT_VERSION or method not in METHODS:
        raise InputError(f"{name}: a {method} model in format version {version} needs a newer zoo; upgrade it")
    try:
        return METHODS[method][1].model_validate(values)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
