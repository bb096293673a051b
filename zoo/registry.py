"""From a name, a folder or a Hub id to a pipeline."""

import difflib
import os
import pkgutil
import re
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast, get_args

from zoo.detection.confirmation import ConfirmedSearch
from zoo.detection.search import HeadFinder, Search
from zoo.errors import InputError
from zoo.pipeline.base import Name, Pipeline, Setup
from zoo.pipeline.spotting import SpottingPipeline
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.engines import Placement, Precision
from zoo.runtime.workers import serially
from zoo.store import configs
from zoo.store.archives import unpacked
from zoo.store.folders import CARD, CONFIG, WEIGHTS, StoredModel
from zoo.store.hub import download, namespace
from zoo.store.parts import expanded

if TYPE_CHECKING:
    import torch


class Method(NamedTuple):
    """The two classes that are given as "module:Name" are imported only when they are needed."""

    config: type[configs.ModelConfig]
    pipeline: str
    network: str


SHIPPED = Path(__file__).parent / "weights"
DEFAULT_MODEL = "dife-all"  # where a model must be whole in the package
BEST_MODEL = "faces-large"  # the default of the command line and the Space
METHODS = {
    "dife": Method(configs.DifeConfig, "zoo.pipeline.dife:DifePipeline", "zoo.models.dife:Dife"),
    "faces": Method(configs.FacesConfig, "zoo.pipeline.faces:FacesPipeline", "zoo.models.faces:FacesNetwork"),
    "faces-small": Method(
        configs.SmallFacesConfig,
        "zoo.pipeline.small_faces:SmallFacesPipeline",
        "zoo.models.small_faces:SmallFacesNetwork",
    ),
    "finder": Method(configs.FinderConfig, "zoo.pipeline.finder:FinderPipeline", "zoo.models.finder:Finder"),
    "fitted": Method(configs.FittedConfig, "zoo.pipeline.fitted:FittedPipeline", "zoo.models.fitted:FittedNetwork"),
    "headpose": Method(configs.HeadPoseConfig, "zoo.pipeline.crops:PosePipeline", "zoo.models.headpose:HeadPose"),
    "selftrain": Method(
        configs.SelfTrainConfig, "zoo.pipeline.crops:SelfTrainPipeline", "zoo.models.selftrain:SelfTrain"
    ),
    "sgll": Method(configs.SgllConfig, "zoo.pipeline.crops:SgllPipeline", "zoo.models.sgll:Sgll"),
}


def list_models() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG}"))


def from_pretrained(
    name: Name = DEFAULT_MODEL,
    *,
    finder: HeadFinder | Name | None = None,
    precision: Precision = "auto",
    device: "str | torch.device | None" = None,
    revision: str | None = None,
) -> Pipeline:
    """Load a model.

    Args:
        name: A shipped model, a model folder or its zip file, or "user/repo" on the Hub.
        finder: What finds the heads in place of the model's default: a model, its name, or anything whose
            `find(image)` gives boxes (N, 4) and their scores (N,).
        precision: "auto" is 8 bits on a CPU, where the model has them. Else "float32".
        device: Such as "cpu" or "cuda:1". By default a small model runs on the CPU, and one with a backbone on CUDA
            or MPS where present.
        revision: A branch, tag or commit of a model on the Hub.
    """
    if precision not in get_args(Precision):
        raise InputError(f'precision must be "auto" or "float32", got {precision!r}')
    return assemble(read(name, revision), Placement(None if device is None else str(device), precision), finder)


def read(name: Name, revision: str | None = None) -> StoredModel:
    """A model at rest. Unless it came with the package, its weights are checked against its network."""
    folder = _folder(name, revision)
    with unpacked(folder) if folder.is_file() else nullcontext(folder) as files:
        stored = StoredModel.read(files, {key: method.config for key, method in METHODS.items()}, str(name))
    if folder.parent != SHIPPED:
        from zoo.runtime.networks import build

        try:
            serially(lambda: build(blueprint(stored)))
        except InputError as error:
            raise InputError(f"{folder / WEIGHTS}: {error}") from None
    return stored


def blueprint(stored: StoredModel) -> Blueprint:
    return Blueprint(METHODS[stored.config.method].network, stored.config, expanded(stored.weights))


def assemble(stored: StoredModel, placement: Placement, finder: HeadFinder | Name | None = None) -> Pipeline:
    method, chosen = METHODS[stored.config.method], finder is not None
    kind: type[Pipeline] = pkgutil.resolve_name(method.pipeline)
    load = partial(from_pretrained, device=placement.device, precision=placement.precision)
    if isinstance(finder, str | os.PathLike):
        finder = load(finder)
    elif finder is None:
        finder = None if kind.finds_heads else default_finder(placement)
    elif not isinstance(finder, HeadFinder):
        raise InputError(f"a finder is a model, its name, or anything with find(image); got {finder!r:.60}")
    setup = Setup(method.network, placement, finder, chosen, load)
    if isinstance(stored.config, configs.FittedConfig):
        from zoo.pipeline.fitted import FittablePipeline, FittedPipeline, base_of

        return FittedPipeline(stored, setup, cast(FittablePipeline, assemble(base_of(stored), placement)))
    return kind(stored, setup)


def default_finder(placement: Placement) -> HeadFinder:
    """The small finder, with `faces-small` to judge what it is unsure of."""
    finder, judge = read(SHIPPED / "finder"), assemble(read(SHIPPED / "faces-small"), placement)
    search = Search(cast(configs.FinderConfig, finder.config), placement.engine(blueprint(finder)))
    return ConfirmedSearch(search, cast(SpottingPipeline, judge).spotter)


def _folder(name: Name, revision: str | None) -> Path:
    path, is_shipped = Path(name).expanduser(), isinstance(name, str) and name in list_models()
    if is_shipped and (path / CONFIG).exists():
        raise InputError(f'"{name}" is both a shipped model and a folder here; write "./{name}" or "{SHIPPED / name}"')
    is_zip = path.suffix.lower() == ".zip" and path.is_file()
    is_short = isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)
    if is_short and namespace() and not (is_zip or (path / CONFIG).exists()):
        return download(f"{namespace()}/{name}", revision, [CONFIG, WEIGHTS, CARD])
    if is_shipped or path.is_dir() or is_zip:
        if revision is not None:
            raise InputError(f"{name}: only a model on the Hub has revisions")
        return SHIPPED / name if is_shipped else path
    if isinstance(name, str) and name.count("/") == 1 and not name.startswith((".", "/", "~")):
        return download(name, revision, [CONFIG, WEIGHTS, CARD])
    near = difflib.get_close_matches(str(name).lower(), list_models())
    hint = f"Did you mean {' or '.join(near)}?" if near else f"The shipped models are {', '.join(list_models())}."
    raise InputError(f"{name}: not a shipped model, a folder or a Hub id. {hint}")
