"""Teacher features, computed once and kept outside the project."""

import hashlib
import os
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from zoo.backbones.dinov2 import Dinov2
from zoo.files import atomic
from zoo.geometry import crop, squares

FACE_SIZE = 224  # pixels across a head, as the teacher sees it


def cache_folder() -> Path:
    return Path(os.environ.get("ZOO_CACHE", Path.home() / ".cache" / "zoo"))


class Teacher:
    """DINOv2 behind a disk cache. Entries are named by their pixels, so recipes share them and none goes stale."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device

    @cached_property
    def backbone(self) -> Dinov2:
        return Dinov2(self.name, self.device)

    def face(self, image: Image.Image, box: np.ndarray) -> Tensor:
        """float16 features (rows, columns, C) of the square around a head's `box`."""
        return self.look(image, squares(box), FACE_SIZE)

    def look(self, image: Image.Image, box: np.ndarray, size: int | tuple[int, int]) -> Tensor:
        """float16 features (rows, columns, C) of `box` in `image`, seen at `size` pixels."""
        pixels = crop(image, box, size)
        digest = hashlib.sha256(f"{self.name} {pixels.shape}".encode() + pixels.tobytes()).hexdigest()
        path = cache_folder() / "features" / digest[:2] / f"{digest}.npy"
        if not path.exists():
            with atomic(path) as draft:
                np.save(draft, self.backbone(torch.tensor(pixels)[None])[0].half().cpu().numpy())
        return torch.from_numpy(np.load(path))
