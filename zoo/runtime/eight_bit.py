"""The encoder of a graph in 8 bits, which is three times as fast. What reads its features stays in float32.

That takes the range of each activation, which a trainer measures and stores with the weights.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, helper, numpy_helper

from zoo.runtime.graphs import Graph

LARGEST_WEIGHT = 63  # one bit short, or CPUs without VNNI would overflow
COVERED = 0.9  # the share of images for which a range holds all of its activation


class Grid(NamedTuple):
    """value = (integer - zero) * step"""

    step: np.ndarray
    zero: np.ndarray


def measure(content: bytes, images: Iterable[np.ndarray]) -> np.ndarray:
    """The ranges (L, 2) of the encoder's activations, on uint8 `images` (H, W, 3)."""
    model = onnx.load_from_string(content)
    del model.graph.output[:]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, _activations(model.graph)))
    graph = Graph(model.SerializeToString())
    extents = [[(-maps.min(), maps.max()) for maps in graph(image)] for image in images]
    return (np.quantile(extents, COVERED, axis=0).clip(0) * [-1, 1]).astype(np.float32)


def quantise(content: bytes, ranges: np.ndarray) -> bytes:
    """Round the encoder's weights and activations in the graph, which a runtime takes as its cue to use integers."""
    model = onnx.load_from_string(content)
    graph, nodes, constants = model.graph, list[NodeProto](), _constants(model.graph)
    steps = np.maximum(ranges[:, 1] - ranges[:, 0], 1e-6) / 255
    grids = dict(zip(_activations(graph), map(Grid, steps, np.rint(-ranges[:, 0] / steps).astype("u1")), strict=True))

    def store(values: np.ndarray) -> str:
        constants[name := f"constant{len(constants)}"] = np.asarray(values)
        return name

    def convert(kind: str, source: str, grid: Grid, result: str = "") -> str:
        nodes.append(helper.make_node(kind, [source, *map(store, grid)], [result or f"{source}.{kind}"], axis=0))
        return nodes[-1].output[0]

    # The encoder begins with `pixels / divisor - shift`, and those have 8 bits already.
    cast, divide, subtract = (_first(graph, kind) for kind in ("Cast", "Div", "Sub"))
    nodes += graph.node[: list(graph.node).index(cast)]
    divisor, shift = constants[divide.input[1]], constants[subtract.input[1]]
    grids[subtract.output[0]] = pixels = Grid(np.asarray(1 / divisor, "f4"), np.asarray(shift * divisor, "u1"))
    source, stem = cast.input[0], _first(graph, "Conv")
    if (kernel := constants[stem.input[1]]).shape[3] == 4:
        # Patches that do not overlap. With each row of one as 12 channels, the runtime reads them twice as fast.
        nodes.append(helper.make_node("Reshape", [source, store(np.array([0, 0, -1, 12]))], [source := "rows"]))
        stem.input[1] = store(kernel.transpose(0, 3, 1, 2).reshape(-1, 12, 4, 1))
        stem.ClearField("attribute")
        stem.attribute.append(helper.make_attribute("strides", [4, 1]))
    convert("DequantizeLinear", source, pixels, subtract.output[0])
    encoder = _encoder(graph)
    for node in encoder:
        result = node.output[0]
        if node.op_type in ("Transpose", "Resize"):
            grids[result] = grids[node.input[0]]
        if node.op_type == "Conv":
            rounded = _rounded(constants[node.input[1]], constants[node.input[2]], grids[node.input[0]])
            node.input[1:] = [convert("DequantizeLinear", store(integers), grid) for integers, grid in rounded]
        nodes.append(node)
        if result in grids:
            node.output[0] += ".exact"
            convert("DequantizeLinear", convert("QuantizeLinear", node.output[0], grids[result]), grids[result], result)
    nodes += graph.node[list(graph.node).index(encoder[-1]) + 1 :]
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(values, name) for name, values in constants.items() if name in used]
    kept = [node for node in nodes if node.output[0] not in constants]
    graph.CopyFrom(helper.make_graph(kept, graph.name, graph.input, graph.output, tensors))
    return model.SerializeToString()


def _rounded(kernel: np.ndarray, bias: np.ndarray, inputs: Grid) -> list[tuple[np.ndarray, Grid]]:
    """A convolution's `kernel` (C, I, h, w) and `bias` (C,) as integers, with a step for each channel."""
    least = np.abs(bias) / inputs.step / 2**30 + 1e-9  # or a channel without weights would overflow its bias
    step = np.maximum(np.abs(kernel).max((1, 2, 3)) / LARGEST_WEIGHT, least)
    parts = ((kernel, step, "i1"), (bias, step * inputs.step, "i4"))
    return [(np.rint(x.T / steps).T.astype(kind), Grid(steps, np.zeros(len(x), kind))) for x, steps, kind in parts]


def _first(graph: GraphProto, kind: str) -> NodeProto:
    return next(node for node in graph.node if node.op_type == kind)


def _encoder(graph: GraphProto) -> list[NodeProto]:
    """Its nodes: from the turn to channels-first until the last ReLU."""
    kinds = [node.op_type for node in graph.node]
    return graph.node[kinds.index("Transpose") : len(kinds) - kinds[::-1].index("Relu")]


def _activations(graph: GraphProto) -> list[str]:
    """In the order of the stored ranges. What goes into a ReLU is rounded only after it."""
    nodes = [node for node in _encoder(graph) if node.op_type in ("Conv", "Add", "Relu")]
    rectified = {node.input[0] for node in nodes if node.op_type == "Relu"}
    return [node.output[0] for node in nodes if node.output[0] not in rectified]


def _constants(graph: GraphProto) -> dict[str, np.ndarray]:
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            values[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and node.input[0] in values:  # the exporter stores equal tensors once
            values[node.output[0]] = values[node.input[0]]
    return values
