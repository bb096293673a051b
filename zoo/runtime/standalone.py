"""Graphs for programs that have neither PyTorch nor zoo."""

from collections.abc import Sequence
from functools import reduce

import onnx
from onnx import compose

from zoo.runtime.blueprint import Blueprint
from zoo.runtime.graphs import runnable


def standalone(blueprint: Blueprint, methods: Sequence[str], quantised: bool) -> onnx.ModelProto:
    """One graph, for a batch of any size, in which each of `methods` takes the result of the one before."""
    graphs = (onnx.load_from_string(runnable(blueprint, method, quantised, batch=None)) for method in methods)
    return reduce(_joined, graphs)


def _joined(first: onnx.ModelProto, second: onnx.ModelProto) -> onnx.ModelProto:
    first = compose.add_prefix(first, "encoder/", rename_inputs=False)
    return compose.merge_models(first, second, [(first.graph.output[0].name, second.graph.input[0].name)])
