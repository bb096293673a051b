"""What the engines ask of a network."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from zoo.store.configs import NetworkConfig


class Signature(NamedTuple):
    """How a method is exported as a graph."""

    inputs: Mapping[str, Tensor]  # an example of each, as a batch of one
    outputs: tuple[str, ...]
    free: Mapping[str, tuple[int, ...]] = {}  # the axes of inputs and weights that may have any length
    multiple: int = 1  # of which those lengths are
    batched: bool = False  # whether the graph also takes several items at once, as one that `zoo export` writes does


class Network(nn.Module):
    """Tensors in, tensors out. A method that an engine runs takes batches, and returns a tuple of batches."""

    config: NetworkConfig

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        for name, values in config.constants().items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def signatures(self) -> dict[str, Signature]:
        """The methods that run as graphs, by name. A dot leads into a part, as in "scout.maps"."""
        return {}


def pictures(height: int, width: int | None = None) -> dict[str, Tensor]:
    """The example for a method that takes `images`, uint8 (N, H, W, 3)."""
    return {"images": torch.zeros(1, height, width or height, 3, dtype=torch.uint8)}
