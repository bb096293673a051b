"""The one call that runs a network, and which of the two engines answers it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from zoo.runtime.blueprint import Blueprint
from zoo.runtime.graphs import is_shipped
from zoo.runtime.onnx_engine import OnnxEngine

Precision = Literal["auto", "float32"]


class Engine(Protocol):
    batches: bool  # whether it gains from taking many items in one call

    def run(self, method: str, items: Sequence[np.ndarray], *shared: np.ndarray) -> list[np.ndarray]:
        """What the network's `method` returns for one or more `items` of one shape, such as crops (H, W, 3).

        Each of `shared` is a further argument, which the method gets as a batch of one. Any thread may call.
        """


class Placement(NamedTuple):
    """Where and how networks run."""

    device: str | None = None  # by default the CPU for a small network, else CUDA or MPS where present
    precision: Precision = "auto"
    cached: bool = True  # whether graphs, which hold a copy of the weights, may be kept on disk

    def engine(self, blueprint: Blueprint) -> Engine:
        """ONNX Runtime on a CPU, if the network's graphs are shipped or 8 bits repay exporting them. Else PyTorch."""
        device = self.device or ("cpu" if blueprint.config.small else None)
        if device != "cpu":
            from zoo.nn.hardware import choose_device

            device = str(choose_device(device))
        quantised = self.quantises(blueprint)
        if device == "cpu" and (quantised or is_shipped(blueprint)):
            return OnnxEngine(blueprint, quantised, self.cached)
        from zoo.runtime.torch_engine import TorchEngine

        return TorchEngine.of(blueprint, device)

    def quantises(self, blueprint: Blueprint) -> bool:
        return self.precision == "auto" and blueprint.quantisable
