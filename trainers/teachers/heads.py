"""Teacher-made head boxes: the mean of known heads' features, slid over a photo of a new species."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from trainers.teachers.cache import FACE_SIZE, Teacher
from zoo.geometry.boxes import boxes_at, squares

PATCH = 14
SEARCH_AREA = 350  # patches in a whole photo
CLOSE_UP = 1.4  # the second look's field, in head widths
TIGHTEN = 0.85  # matches take in some neck and fur around the head
MIN_MATCH = 0.24  # mean cosine with the template; below it the box is mostly a whole body or nothing


class HeadTemplate:
    def __init__(self, teacher: Teacher, examples: list[tuple[Image.Image, np.ndarray]]) -> None:
        self.teacher = teacher
        features = [teacher.face(image, box) for image, box in examples]
        self.template = _centred(torch.stack(features).sum(0, dtype=torch.float32))

    def find(self, image: Image.Image) -> np.ndarray:
        """The box (1, 4) of the clearest head, or (0, 4) if there is no clear one."""
        zoom = (SEARCH_AREA / (image.width * image.height)) ** 0.5
        width, height = (PATCH * max(1, round(side * zoom)) for side in image.size)
        whole = np.array([0, 0, *image.size]) - 0.5
        box, _ = self._slide(self.teacher.look(image, whole, (width, height)), whole, (3, 4, 5, 6, 8, 10, 13, 16))
        field = squares(box, CLOSE_UP)
        box, match = self._slide(self.teacher.look(image, field, FACE_SIZE), field, (7, 8, 9, 10, 11, 12, 13, 14, 16))
        return squares(box, TIGHTEN)[None] if match >= MIN_MATCH else np.empty((0, 4))

    def _slide(self, features: Tensor, field: np.ndarray, sizes: tuple[int, ...]) -> tuple[np.ndarray, float]:
        """The box (4,) within `field` whose `features` (H, W, C) best match the template at one of `sizes` cells."""
        maps, best = _centred(features.float()), (-np.inf, 0, 0, 0)
        for size in sizes:
            kernel = F.normalize(F.adaptive_avg_pool2d(self.template, size), dim=1)
            matches = _correlate(maps, kernel) / size**2
            row, column = divmod(int(matches.argmax()), matches.shape[1])
            best = max(best, (float(matches.max()), size, column, row))
        match, size, column, row = best
        cell = (field[2:] - field[:2]) / features.shape[1::-1]
        return boxes_at(field[:2] + (np.array([column, row]) + size % 2 / 2) * cell, size * cell.mean()), match


def _correlate(maps: Tensor, kernel: Tensor) -> Tensor:
    """conv2d with half padding, (1, C, H, W) by (1, C, S, S), which is itself slow for one large filter."""
    size, (height, width) = kernel.shape[-1], maps.shape[2:]
    products = kernel.flip(2, 3).flatten(2).mT @ maps.flatten(2)
    full = F.fold(products, (height + size - 1, width + size - 1), size)[0, 0]
    return F.pad(full, [size // 2 + 1 - size] * 4)


def _centred(features: Tensor) -> Tensor:
    """(H, W, C) → unit vectors (1, C, H, W) without their mean, which tells the species rather than the place."""
    return F.normalize(features - features.mean((0, 1)), dim=-1).permute(2, 0, 1)[None]
