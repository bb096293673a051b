"""Make the 8-bit graphs that search for heads on a CPU: python -m trainers.quantise FOLDER...

The folders' photos only set the ranges of the activations. Boxes, landmarks and angles are never computed in 8 bits.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import torch

from zoo.geometry import crop
from zoo.images import find_images, load_image
from zoo.models.finder import Finder, pyramid
from zoo.registry import shipped
from zoo.runtime.graphs import INPUT, trace
from zoo.search import QUICK, quick_path

PHOTOS = 30  # from each folder
CPU = torch.device("cpu")


def quantise(name: str, method: str, images: Iterable[np.ndarray]) -> None:
    """The encoder alone; what reads its features stays in float32."""
    import onnx
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(samples, None)

    model, samples = shipped(name, CPU), ({INPUT: image[None]} for image in images)
    graph = onnx.load_from_string(trace(model, method, model.config.crop_size, method in model.any_size))
    onnx.helper.set_model_props(graph, {"fingerprint": model.fingerprint()})
    kinds = ["Conv", "Add", "Relu", "Resize"]
    nodes = [node.name for node in graph.graph.node if node.name.startswith("/encoder/") and node.op_type in kinds]
    # Seven-bit weights, or CPUs without VNNI would overflow.
    options = {"activation_type": quantization.QuantType.QUInt8, "per_channel": True, "reduce_range": True}
    with TemporaryDirectory() as scratch:
        onnx.save(graph, whole := Path(scratch) / "whole.onnx")
        quantization.quantize_static(
            whole, quick_path(name, method), Reader(), nodes_to_quantize=nodes, op_types_to_quantize=kinds, **options
        )


def main(folders: list[Path]) -> None:
    finder = cast(Finder, shipped("finder", CPU))
    photos = [load_image(path) for folder in folders for path in find_images(folder)[:PHOTOS]]
    heads = [(photo, box) for photo in photos for box in finder.search(photo, 0)[0]]
    images = {
        "maps": [level for photo in photos for level, _ in pyramid(photo, finder.config.encoder.deepest_stride)],
        "likeness": [crop(photo, box, finder.config.crop_size) for photo, box in heads],
    }
    for name, methods in QUICK.items():
        for method in methods:
            quantise(name, method, images[method])


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
