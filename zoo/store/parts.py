"""The weights of a model that is made of several networks, each under a prefix of its own."""

from collections.abc import Mapping

import numpy as np

BASE, READER = "base", "reader"  # of a fitted model


def joined(parts: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": array for prefix, weights in parts.items() for name, array in weights.items()}


def part(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(f"{prefix}."): array for name, array in weights.items() if name.startswith(f"{prefix}.")}
