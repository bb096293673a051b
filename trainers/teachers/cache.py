"""Teacher features, computed once and kept outside the project."""

import hashlib
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from zoo.backbones.dinov2 import Dinov2
from zoo.files import atomic, cache_folder
from zoo.fitting.augment import CONTEXT
from zoo.geometry.boxes import squares
from zoo.geometry.crops import crop

FACE_SIZE = 224  # pixels across a head, as the teacher sees it
CROP_SIZE = 154  # and across a small model's crop, which has less to show


def cached(name: str, images: np.ndarray, compute: Callable[[Tensor], Tensor]) -> Tensor:
    """What `compute` makes of `images` (N, H, W, 3), in float16. It is given only those that are new.

    Entries are named by their pixels, so recipes share them and none goes stale.
    """
    digests = (hashlib.sha256(f"{name} {pixels.shape}".encode() + pixels.tobytes()).hexdigest() for pixels in images)
    paths = [cache_folder() / "features" / digest[:2] / f"{digest}.npy" for digest in digests]
    if new := [index for index, path in enumerate(paths) if not path.exists()]:
        for index, values in zip(new, compute(torch.from_numpy(images[new])).half().cpu().numpy(), strict=True):
            with atomic(paths[index]) as draft:
                np.save(draft, values)
    return torch.from_numpy(np.stack([np.load(path) for path in paths]))


class Teacher:
    """DINOv2 behind the disk cache."""

    def __init__(self, name: str, device: torch.device, face_size: int = FACE_SIZE) -> None:
        self.name, self.device, self.face_size = name, device, face_size

    @cached_property
    def backbone(self) -> Dinov2:
        return Dinov2(self.name, self.device)

    def face(self, image: Image.Image, box: np.ndarray) -> Tensor:
        """float16 features (rows, columns, C) of the square around a head's `box`."""
        return self.look(image, squares(box), self.face_size)

    def boxes_of(self, crops: Tensor) -> Tensor:
        """Stored `crops` (N, S, S, 3) → the features over their boxes, less their mean: (N, C, rows, columns)."""
        box = squares(np.array([0, 0, *crops.shape[1:3]]) - 0.5, 1 / CONTEXT)
        views = np.stack([crop(Image.fromarray(pixels), box, CROP_SIZE) for pixels in crops.numpy()])
        cells = self._features(views).float()
        return (cells - cells.mean((1, 2), keepdim=True)).permute(0, 3, 1, 2)

    def look(self, image: Image.Image, box: np.ndarray, size: int | tuple[int, int]) -> Tensor:
        """float16 features (rows, columns, C) of `box` in `image`, seen at `size` pixels."""
        return self._features(crop(image, box, size)[None])[0]

    def _features(self, images: np.ndarray) -> Tensor:
        return cached(self.name, images, lambda pixels: self.backbone(pixels))  # which loads only if it is needed
