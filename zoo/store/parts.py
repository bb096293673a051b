"""The weights of a model that is made of several networks, each under a prefix of its own, and perhaps packed."""

from collections.abc import Mapping

import numpy as np

BASE, READER = "base", "reader"  # of a fitted model
STEPS, LARGE = ".steps", 4096  # the suffix of a packed kernel's steps, and the fewest values that are worth packing


def joined(parts: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": array for prefix, weights in parts.items() for name, array in weights.items()}


def part(weights: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    own = {name.removeprefix(f"{prefix}."): array for name, array in weights.items() if name.startswith(f"{prefix}.")}
    return expanded(own)


def packed(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With each large kernel in 8 bits, and beside it a step for each of its outputs: half the space again."""
    result = dict(weights)
    for name, kernel in weights.items():
        if kernel.ndim == 4 and kernel.size >= LARGE and kernel.dtype.kind == "f":
            steps = np.abs(kernel.astype("f4")).max((1, 2, 3)).clip(1e-12) / 127
            result[name], result[name + STEPS] = np.rint(kernel / steps[:, None, None, None]).astype("i1"), steps
    return result


def expanded(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of `packed`. A step that fits no kernel is left, for the network to refuse."""
    result = dict(weights)
    for name, kernel in weights.items():
        if kernel.ndim == 4 and np.shape(weights.get(name + STEPS, 0)) == kernel.shape[:1]:
            result[name] = (kernel * result.pop(name + STEPS)[:, None, None, None]).astype("f2")
    return result
