"""Between PyTorch networks and weights at rest."""

import pkgutil
from typing import Any, cast

import torch
from torch import Tensor

from zoo.errors import InputError
from zoo.nn.encoder import Encoder
from zoo.nn.network import Network
from zoo.runtime.blueprint import Blueprint
from zoo.store.configs import ModelConfig
from zoo.store.folders import CONFIG, RANGES, StoredModel, as_stored


def build(blueprint: Blueprint) -> Any:
    """A new network on the CPU, to evaluate. Strictly: a missing, extra or misshapen tensor is an error."""
    with torch.random.fork_rng([]):  # its first weights are random
        network = pkgutil.resolve_name(blueprint.network)(blueprint.config)
    state = {name: torch.tensor(array) for name, array in blueprint.weights.items()}
    for name, encoder in _encoders(network).items():
        if name in state and state.pop(name).shape != (encoder.activations, 2):
            raise InputError(f"the weights do not match {CONFIG}: size mismatch for {name}")
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(f"the weights do not match {CONFIG}. {error}") from error
    return network.to(memory_format=torch.channels_last).eval()


def store(network: Network, typical: Tensor | None = None, card: str | None = None) -> StoredModel:
    """A finished, evaluating `network` at rest. With `typical` images (N, H, W, 3), its encoders will run in 8 bits."""
    state = dict(network.state_dict())
    if typical is not None:
        state |= {
            name: encoder.ranges(typical.to(network.device).float()) for name, encoder in _encoders(network).items()
        }
    weights = as_stored({name: tensor.cpu().numpy() for name, tensor in state.items()})
    return StoredModel(cast(ModelConfig, network.config), weights, card)


def _encoders(network: Network) -> dict[str, Encoder]:
    """Each by the name of its ranges."""
    named = network.named_modules()
    return {name.removesuffix("encoder") + RANGES: part for name, part in named if isinstance(part, Encoder)}
