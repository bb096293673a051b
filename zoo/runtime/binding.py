"""From a weightless graph and weights to a whole one."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def bind(weightless: bytes, weights: Mapping[str, np.ndarray], batch: int | None = 1) -> onnx.ModelProto:
    """The graph with `weights` as constants, and all that follows from them alone worked out, such as batch norms.

    It takes `batch` items, or with None, as many as it was exported for.
    """
    model = onnx.load_from_string(weightless)
    for given in [given for given in model.graph.input if given.name in weights]:
        values = weights[given.name].astype(helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type))
        model.graph.initializer.append(numpy_helper.from_array(values, given.name))
        model.graph.input.remove(given)
    options = onnxruntime.SessionOptions()
    if batch is not None:
        options.add_free_dimension_override_by_name("batch", batch)
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # standard operators only
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "model.onnx")
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], disabled_optimizers=["TransposeOptimizer"]
        )
        folded = onnx.load(options.optimized_model_filepath)
    del folded.opset_import[:]  # the runtime lists every domain that it knows
    folded.opset_import.extend(model.opset_import)
    return folded
