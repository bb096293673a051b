"""Graphs in 8 bits, which are three times as fast. Weights have one bit less, or CPUs without VNNI would overflow."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.quant_utils import add_pre_process_metadata

LARGEST_WEIGHT = 63  # the runtime would take 64, but the models were measured and their thresholds chosen with 63
PIXEL_RANGE = np.array([0, 255], np.float32) / 64 - 2  # as the encoder scales them


def quantise_encoder(model: ModelProto, ranges: np.ndarray) -> ModelProto:
    """The encoder in 8 bits, from the `ranges` (L, 2) of its activations. What reads its features stays in float32."""
    nodes, activations = _encoder(model.graph, len(ranges))
    known = dict(zip(activations, ranges, strict=True)) | {(pixels := nodes[0].input[0]): PIXEL_RANGE}
    known |= {node.input[0]: known[node.output[0]] for node in nodes if node.op_type == "Relu"}
    known |= {node.output[0]: known[node.input[0]] for node in nodes if node.op_type == "Resize"}
    measured = quantization.TensorsData(
        quantization.CalibrationMethod.MinMax, {name: tuple(map(np.asarray, span)) for name, span in known.items()}
    )

    def quantise(source: Path, target: Path) -> None:
        quantization.save_tensors_data(measured, calibration := source.with_suffix(".json"))
        quantization.quantize_static(
            source,
            target,
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=list({node.op_type for node in nodes}),
            nodes_to_quantize=[node.name for node in nodes],
            calibration_cache_path=calibration,
            extra_options={"TensorQuantOverrides": _kernel_scales(model.graph, nodes)},
        )

    quantised = _through_files(model, quantise)
    _read_pixels_as_they_are(quantised.graph, pixels)
    return quantised


def quantise_products(model: ModelProto) -> ModelProto:
    """Matrix products with weights in 8 bits. The ranges of their inputs are measured on each run."""
    options = {"per_channel": True, "reduce_range": True, "op_types_to_quantize": ["MatMul"]}
    return _through_files(model, partial(quantization.quantize_dynamic, **options))


def _through_files(model: ModelProto, quantise: Callable[[Path, Path], None]) -> ModelProto:
    add_pre_process_metadata(model)  # binding has done that
    with TemporaryDirectory() as folder:
        source, target = Path(folder) / "float.onnx", Path(folder) / "quantised.onnx"
        onnx.save(model, source)
        quantise(source, target)
        return onnx.load(target)


def _encoder(graph: GraphProto, count: int) -> tuple[list[NodeProto], list[str]]:
    """Its nodes from the first convolution on, and its `count` activations, in the order of the stored ranges."""
    rectified = {node.input[0] for node in graph.node if node.op_type == "Relu"}
    reached = {next(node for node in graph.node if node.op_type == "Conv").input[0]}
    nodes, activations = list[NodeProto](), list[str]()
    for node in graph.node:
        if len(activations) < count and node.op_type in ("Conv", "Add", "Relu", "Resize") and node.input[0] in reached:
            nodes.append(node)
            reached.add(node.output[0])
            if node.op_type != "Resize" and node.output[0] not in rectified:
                activations.append(node.output[0])
    return nodes, activations


def _kernel_scales(graph: GraphProto, nodes: list[NodeProto]) -> dict[str, list[dict[str, Any]]]:
    """For each kernel of `nodes`, the quantisation parameters of each output channel."""
    kernels, scales = {node.input[1] for node in nodes if node.op_type == "Conv"}, {}
    for kernel in (constant for constant in graph.initializer if constant.name in kernels):
        steps = np.abs(numpy_helper.to_array(kernel)).max((1, 2, 3)).clip(1e-9) / LARGEST_WEIGHT
        scales[kernel.name] = [{"axis": 0, "scale": np.array(step), "zero_point": np.array(0, "i1")} for step in steps]
    return scales


def _read_pixels_as_they_are(graph: GraphProto, scaled: str) -> None:
    """Casting and scaling pixels, and then quantising them, gives them back. So those steps go."""
    makers = {node.output[0]: node for node in graph.node}
    chain = [next(node for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] == scaled)]
    while chain[-1].op_type != "Cast":
        chain.append(makers[chain[-1].input[0]])
    next(node for node in graph.node if chain[0].output[0] in node.input).input[0] = chain[-1].input[0]
    for node in chain:
        graph.node.remove(node)
    used = {name for node in graph.node for name in node.input}
    for unused in [constant for constant in graph.initializer if constant.name not in used]:
        graph.initializer.remove(unused)
