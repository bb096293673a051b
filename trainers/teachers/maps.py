"""Surface maps that another program made, such as DensePose-CSE's, in place of DINOv2's features."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from trainers.teachers.cache import FACE_SIZE
from zoo.errors import InputError
from zoo.files import atomic
from zoo.geometry.boxes import squares
from zoo.geometry.crops import crop

CELLS = 24  # along each side, whatever size the maps come in


class SurfaceMaps:
    """A folder in which each crop NAME.png has its map NAME.npy: floats (H, W, C) over the whole crop."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def require(self, faces: Iterable[tuple[Image.Image, np.ndarray]]) -> None:
        """Write the crops of those (image, box) pairs that have no map yet, and stop if there are any."""
        missing = 0
        for image, box in faces:
            pixels, path = self._crop(image, box)
            if not path.exists():
                missing += 1
                with atomic(path.with_suffix(".png")) as draft:
                    Image.fromarray(pixels).save(draft)
        if missing:
            raise InputError(
                f"{self.folder}: {missing:,} crops have no map. Save one beside each NAME.png as NAME.npy, "
                "with the shape (height, width, channels), and run this again"
            )

    def face(self, image: Image.Image, box: np.ndarray) -> Tensor:
        """(CELLS, CELLS, C)"""
        _, path = self._crop(image, box)
        try:
            values = torch.from_numpy(np.load(path).astype(np.float32))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{path}: not an array of numbers ({error})") from None
        if values.ndim != 3 or values.shape[0] != values.shape[1] or not values.isfinite().all():
            raise InputError(f"{path}: a map is square, finite and (height, width, channels); got {list(values.shape)}")
        return F.adaptive_avg_pool2d(values.permute(2, 0, 1), CELLS).permute(1, 2, 0)

    def _crop(self, image: Image.Image, box: np.ndarray) -> tuple[np.ndarray, Path]:
        pixels = crop(image, squares(box), FACE_SIZE)
        return pixels, self.folder / f"{hashlib.sha256(pixels.tobytes()).hexdigest()[:24]}.npy"
