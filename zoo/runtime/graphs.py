"""From a method of a model to an ONNX graph, and from a graph to results."""

import io
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

INPUT = "images"
OPSET = 18
TRACING = threading.RLock()  # the exporter has global state


class _Method(nn.Module):
    def __init__(self, model: nn.Module, name: str) -> None:
        super().__init__()
        self.model, self.name = model, name

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return getattr(self.model, self.name)(*inputs)


def trace(
    model: nn.Module,
    method: str,
    inputs: Sequence[np.ndarray],
    any_size: bool = False,
    outputs: Sequence[str] | None = None,
) -> bytes:
    """The graph of an evaluating `model`'s `method`, for `inputs` like these: one image, then lists of any length."""
    graph, names = io.BytesIO(), _names(inputs)
    sizes = {name: {1: name} for name in names[1:]} | ({INPUT: {1: "height", 2: "width"}} if any_size else {})
    # The tracing exporter takes a tenth of a second; the default one, which users would wait for, many seconds.
    with TRACING, torch.inference_mode(False), warnings.catch_warnings(action="ignore"):
        torch.onnx.register_custom_op_symbolic("aten::mT", _transposed, OPSET)
        examples = tuple(torch.tensor(values[None]) for values in inputs)
        options: dict[str, Any] = {"f": graph, "input_names": names, "output_names": outputs, "dynamic_axes": sizes}
        torch.onnx.export(_Method(model, method).eval(), examples, dynamo=False, opset_version=OPSET, **options)
    return graph.getvalue()


def _names(inputs: Sequence[np.ndarray]) -> list[str]:
    return [INPUT, *(f"list{index}" for index in range(1, len(inputs)))]


def _transposed(graph: Any, matrices: Any) -> Any:
    return graph.op("Einsum", matrices, equation_s="...ij->...ji")


class Graph:
    """It runs on the caller's thread alone: for networks this small, waking others costs what they would save."""

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # one is kept for every size of image, which a long job would pile up
        self.session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """One image (H, W, C) and any lists → the method's results, each for a batch of one."""
        return self.session.run(None, {name: x[None] for name, x in zip(_names(inputs), inputs, strict=True)})
