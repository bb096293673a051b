"""A network by name, so that PyTorch is imported only by what needs it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from zoo.store.configs import NetworkConfig
from zoo.store.folders import RANGES


class Blueprint(NamedTuple):
    network: str  # its class, as "module:Name"
    config: NetworkConfig
    weights: Mapping[str, np.ndarray]

    @property
    def quantisable(self) -> bool:
        return self.config.dynamic_int8 or any(name.split(".")[-1] == RANGES for name in self.weights)

    def ranges(self, method: str) -> np.ndarray | None:
        """Those (L, 2) of the encoder that `method` runs: "scout.maps" has "scout.ranges"."""
        return self.weights.get(".".join([*method.split(".")[:-1], RANGES]))
