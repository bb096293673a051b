"""The one training loop. A method gives it batches and named losses."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.utils import parse_flag_from_env
from PIL import Image
from torch import Tensor, nn
from tqdm.auto import tqdm

from model_cards.render import trained_card
from trainers.checkpoints import Run
from trainers.optimizer import Muon
from trainers.recipe import Recipe
from zoo.errors import InputError
from zoo.models.embedding import Embedding
from zoo.nn.hardware import fast_dtype
from zoo.registry import METHODS, blueprint, read
from zoo.runtime.networks import build, store
from zoo.store.configs import EmbeddingConfig, ModelConfig
from zoo.store.folders import StoredModel

LOG_EVERY = 20
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the run


class Method(nn.Module):
    """A model, the parts that only its training needs, and its data."""

    model: Any
    step = 0  # the loop keeps it current

    def optimizer(self, recipe: Recipe) -> torch.optim.Optimizer:
        return Muon(self, recipe.learning_rate, recipe.weight_decay)

    def batch(self, rng: np.random.Generator) -> Any:
        """One step's data, on the device. With `rng` and torch's generator as its only state, resuming is exact."""
        raise NotImplementedError

    def forward(self, batch: Any) -> dict[str, Tensor]:
        """Weighted scalar losses by name. The loop minimises their sum."""
        raise NotImplementedError

    def stepped(self) -> None:
        """Called once the weights have changed. Every process has the same weights, buffers and random seed."""

    def picture(self) -> Image.Image:
        """What the model makes of a few samples, for TensorBoard."""
        raise NotImplementedError

    def finish(self) -> Any:
        """What to save: `store` of the finished network, or another dataclass with `card` and `save_pretrained`."""
        return store(self.model)

    def facts(self) -> dict[str, Any]:
        """What the method's card in `model_cards/methods` needs, beside the recipe."""
        return {}


def starting_model(recipe: Recipe, config: ModelConfig) -> Any:
    """The network that `recipe` fine-tunes, or a new one from `config`."""
    if recipe.start_from is None:
        return _untrained(config)
    parent = read(recipe.start_from)
    if parent.config.method != config.method:
        raise InputError(f"start_from: {recipe.start_from} is a {parent.config.method} model, not {config.method}")
    return build(blueprint(parent))


def starting_network(recipe: Recipe, config: EmbeddingConfig) -> Any:
    """A new network from `config`, with the sizes and weights of the embedding of `recipe.start_from`, if any."""
    if recipe.start_from is None:
        return _untrained(config)
    parent = build(blueprint(stored := read(recipe.start_from)))
    if not isinstance(parent, Embedding):
        raise InputError(f"start_from: {recipe.start_from} is a {stored.config.method} model, which has no embedding")
    sizes = {key: getattr(parent.config, key) for key in ("encoder", "channels", "crop_size")}
    network = _untrained(config.model_copy(update=sizes))
    network.adopt(parent)
    return network


def train[R: Recipe](
    make: Callable[[R, Path | None, torch.device], Method],
    recipe: R,
    data: Path | None,
    out: Path,
    save_every: int = 500,
    renew: bool = False,
) -> Path:
    """Train, or resume, the run in `out`, and return the folder of its model. With `renew`, new photos restart it."""
    state = PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU"))  # unlike Accelerator, it ignores the flag
    precision = "bf16" if fast_dtype(state.device) == torch.bfloat16 else "no"
    # A stage may train only some parts. The buffers are shared below, in time for `stepped`.
    stages = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    accelerator = Accelerator(
        mixed_precision=precision, log_with="tensorboard", project_dir=out, kwargs_handlers=[stages]
    )
    with accelerator.main_process_first():  # the others find the run's folder and the teacher's features ready
        run = Run(out, recipe, data, renew)
        torch.manual_seed(recipe.seed)
        method = make(recipe, data, accelerator.device)
        run.begin()
    for parameter in method.to(accelerator.device).train().parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    replica, optimizer = accelerator.prepare(method, method.optimizer(recipe))
    first = run.restore(accelerator)
    accelerator.init_trackers("tensorboard")
    steps = tqdm(
        range(first, recipe.steps),
        initial=first,
        total=recipe.steps,
        unit="step",
        mininterval=2,
        disable=not accelerator.is_main_process,
    )
    for step in steps:
        rng = np.random.default_rng([recipe.seed, step, accelerator.process_index])
        torch.manual_seed(rng.integers(2**62))
        for group in optimizer.param_groups:
            group["lr"] = recipe.learning_rate * group.get("rate", 1) * _schedule((step + 0.5) / recipe.steps)
        method.step = step
        losses = replica(method.batch(rng))
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise FloatingPointError(f"the loss is {total.item()} at step {step}; try a lower learning_rate")
        accelerator.backward(total)
        optimizer.step()
        optimizer.zero_grad()
        for buffer in method.buffers() if accelerator.num_processes > 1 else ():
            torch.distributed.broadcast(buffer, 0)
        torch.manual_seed(recipe.seed + step)
        method.stepped()
        done = step + 1
        if done % LOG_EVERY == 0:
            figures = {name: loss.item() for name, loss in losses.items()}
            steps.set_postfix(figures, refresh=False)
            accelerator.log({f"loss/{name}": value for name, value in figures.items()}, done)
        if done % save_every == 0 or done == recipe.steps:
            run.save(accelerator, done)
            _log_picture(accelerator, method, done)
    if accelerator.is_main_process:
        model = method.eval().finish()
        kind = model.config.method if isinstance(model, StoredModel) else "stylegan"
        run.keep(replace(model, card=trained_card(kind, recipe, method.facts())))
        accelerator.get_tracker("tensorboard").finish()
    accelerator.wait_for_everyone()  # a run that follows may start from this model
    return run.model


def _untrained(config: ModelConfig) -> Any:
    return pkgutil.resolve_name(METHODS[config.method].network)(config)


def _schedule(progress: float) -> float:
    return min(progress / WARM_UP, 1, (1 - progress) / COOL_DOWN)


def _log_picture(accelerator: Accelerator, method: Method, step: int) -> None:
    if accelerator.is_main_process:
        with torch.no_grad():
            picture = np.asarray(method.eval().picture())
        accelerator.get_tracker("tensorboard", unwrap=True).add_image("samples", picture, step, dataformats="HWC")
        method.train()
