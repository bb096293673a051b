"""The peer for `transfer`: each point goes to its nearest DINOv2-base patch feature, at 224 px.

Its error, to set beside `zoo evaluate transfer`:  python benchmarks/peers/dinov2.py DATA/dog/test DATA/sheep/test
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from zoo import Faces
from zoo.backbones.dinov2 import Dinov2
from zoo.evaluation.labelled import read_labelled
from zoo.evaluation.transfer import transfer_error
from zoo.geometry.boxes import to_crop, to_photo
from zoo.geometry.crops import crop
from zoo.media.images import load_image
from zoo.nn.matching import SHARPNESS, peaks, sample, similarity
from zoo.pipeline.base import Pipeline


class Peer:
    def __init__(self, dtype: torch.dtype | None = None, remember: bool = False) -> None:
        self.backbone = Dinov2("facebook/dinov2-base", torch.device("cpu"), dtype)
        self.features = cache(self._features) if remember else self._features

    def transfer(self, source: Path, points: np.ndarray, target: Path, source_box: Any, target_box: Any) -> Faces:
        queries = torch.from_numpy(to_crop(points, np.array(source_box))).float()[None]
        descriptors = F.normalize(sample(self.features(source, tuple(source_box)), queries), dim=-1)
        found, _ = peaks(SHARPNESS * similarity(descriptors, self.features(target, tuple(target_box))))
        boxes = np.array([target_box])
        return Faces(boxes, to_photo(found.numpy(), boxes), [f"p{index}" for index in range(len(points))])

    def _features(self, path: Path, box: tuple[float, ...]) -> Tensor:
        pixels = torch.tensor(crop(load_image(path), np.array(box), 224))
        return F.normalize(self.backbone(pixels[None]), dim=-1).permute(0, 3, 1, 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs=2, type=Path)
    parser.add_argument("--dense", action="store_true", help="as `zoo evaluate dense` does")
    args = parser.parse_args()
    first, second = map(read_labelled, args.folders)
    figures = transfer_error(cast(Pipeline, Peer(remember=True)), first, second, 100 if args.dense else 600, args.dense)
    print(*(f"{name} {value:.2f}" for name, value in figures.items()), sep="; ")
