"""From a network's method to a weightless ONNX graph."""

import logging
import pkgutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from zoo.nn.network import Network
from zoo.runtime.blueprint import Blueprint

OPSET = 18


class _Method(nn.Module):
    def __init__(self, network: Network, name: str) -> None:
        super().__init__()
        self.network, self.name = network, name

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return attrgetter(self.name)(self.network)(*inputs)


class _Weightless(nn.Module):
    """The method as a function of its inputs, and then of the weights in `names`."""

    def __init__(self, method: _Method, names: list[str]) -> None:
        super().__init__()
        self.hidden, self.names = [method], names  # in a list, or its weights would be this module's

    def forward(self, tensors: list[Tensor]) -> tuple[Tensor, ...]:
        count = len(tensors) - len(self.names)
        weights = {f"network.{name}": tensor for name, tensor in zip(self.names, tensors[count:], strict=True)}
        return torch.func.functional_call(self.hidden[0], weights, tuple(tensors[:count]))


def template(blueprint: Blueprint) -> Network:
    """A network of `blueprint`'s architecture, with any weights."""
    with torch.random.fork_rng([]):
        return pkgutil.resolve_name(blueprint.network)(blueprint.config.architecture()).eval()


def export(blueprint: Blueprint, method: str) -> bytes:
    """A graph whose inputs are the method's own and then, by their stored names, the weights that it uses."""
    network = template(blueprint)
    inputs, outputs, free, multiple, batched = network.signatures()[method]
    weights = {name: tensor.detach() for name, tensor in (*network.named_parameters(), *network.named_buffers())}
    examples = {name: torch.cat([x] * (1 + batched)) for name, x in inputs.items()} | weights  # a 1 would stay fixed
    lengths = {name: {axis: _length(axis, multiple) for axis in free.get(name, ())} for name in examples}
    lengths |= {name: lengths[name] | {0: torch.export.Dim("batch", min=1)} for name in inputs if batched}
    with _quiet():
        program = torch.onnx.export(
            _Weightless(_Method(network, method), list(weights)).eval(),
            (list(examples.values()),),
            input_names=list(examples),
            output_names=outputs,
            dynamic_shapes=(list(lengths.values()),),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return _bare(program.model_proto).SerializeToString()


def _length(axis: int, multiple: int) -> Any:
    return torch.export.Dim.DYNAMIC if multiple == 1 else multiple * torch.export.Dim(f"units{axis}", min=2)


def _bare(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without unused weights, the shapes of the examples, or the exporter's notes, which name files on this machine."""
    graph, used = model.graph, {name for node in model.graph.node for name in node.input}
    for unused in [given for given in graph.input if given.name not in used]:
        graph.input.remove(unused)
    graph.ClearField("value_info")
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own workings, such as that torchvision is not installed."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
