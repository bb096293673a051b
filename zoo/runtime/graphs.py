"""Where an ONNX graph comes from.

A weightless graph takes the weights as inputs, so it serves every model of one architecture. The exporter needs
PyTorch and many seconds, so those of the shipped architectures come with the package.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from zoo.runtime.blueprint import Blueprint
from zoo.runtime.cache import cached

PACKAGE = Path(__file__).parents[1]
SHIPPED_GRAPHS = PACKAGE / "weights" / "graphs"


def graph_name(blueprint: Blueprint, method: str) -> str:
    """The same for every network of one architecture, also once its config has new keys with defaults."""
    architecture = blueprint.config.architecture().model_dump_json(exclude_defaults=True)
    digest = hashlib.sha256(architecture.encode()).hexdigest()[:10]
    return f"{blueprint.network.partition(':')[2].lower()}-{digest}-{method}.onnx"


def is_shipped(blueprint: Blueprint) -> bool:
    return any(SHIPPED_GRAPHS.glob(graph_name(blueprint, "*")))


def weightless(blueprint: Blueprint, method: str) -> bytes:
    """The shipped graph, or one that is exported now and kept for as long as the package's code is the same."""

    def make() -> bytes:
        from zoo.runtime.export import export

        return export(blueprint, method)

    if (shipped := SHIPPED_GRAPHS / graph_name(blueprint, method)).is_file():
        return shipped.read_bytes()
    return cached([shipped.name.encode(), *map(Path.read_bytes, sorted(PACKAGE.rglob("*.py")))], make)


def runnable(blueprint: Blueprint, method: str, quantised: bool, keep: bool = False, batch: int | None = 1) -> bytes:
    """The graph of `method` with its weights. Quantising takes a while, so with `keep` the result is cached."""
    graph, weights = weightless(blueprint, method), {**blueprint.weights, **blueprint.config.constants()}

    def make() -> bytes:
        from zoo.runtime import binding, quantisation  # onnx is slow to import

        model = binding.bind(graph, weights, batch)
        sees_pixels = model.graph.input[0].name == "images"  # a decoder has no encoder to quantise
        if quantised and sees_pixels and (ranges := blueprint.ranges(method)) is not None:
            model = quantisation.quantise_encoder(model, ranges)
        if quantised and blueprint.config.dynamic_int8:
            model = quantisation.quantise_products(model)
        return model.SerializeToString()

    def sources() -> Iterator[bytes | memoryview]:
        import onnxruntime

        code = (Path(__file__).with_name(f"{name}.py").read_bytes() for name in ("binding", "quantisation"))
        yield from (graph, f"{onnxruntime.__version__} {batch}".encode(), *code)
        for name, array in sorted(weights.items()):
            yield from (f"{name} {array.dtype} {array.shape}".encode(), np.ascontiguousarray(array).data)

    return cached(sources(), make) if quantised and keep else make()
