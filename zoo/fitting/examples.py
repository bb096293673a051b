"""Labelled faces as crops, for a `dife` model to learn from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from zoo.errors import InputError
from zoo.fitting.augment import CONTEXT, OUT_OF_VIEW, Warp, context_crop, mirrored_points, recolour
from zoo.fitting.labels import LabelledPhoto
from zoo.geometry.boxes import to_crop
from zoo.media.images import load_image

ADVICE = "a dife model sees only the box, but faces-large learns points around a head, and whole bodies"


class Examples(NamedTuple):
    names: list[str]
    crops: Tensor  # uint8 (N, S, S, 3), with context
    points: Tensor  # (N, K, 2) in crop coordinates, NaN where not labelled

    @classmethod
    def of(cls, names: list[str], photos: Iterable[LabelledPhoto], crop_size: int) -> "Examples":
        """From what `read_labelled` gives."""
        crops, faces = [], []
        for photo in (photo for photo in photos if photo.faces):
            image, boxes = load_image(photo.source), photo.faces.boxes
            faces.append(to_crop(photo.faces.points, boxes))
            if (stray := (np.abs(faces[-1]) > 2 * CONTEXT).any((0, 2))).any():
                raise InputError(f"{photo.name}: {names[stray.argmax()]} lies far from its face's box; {ADVICE}")
            crops += [context_crop(image, box, crop_size) for box in boxes]
        points = np.concatenate(faces)
        unseen = [name for name, seen in zip(names, (np.abs(points).max(-1) < 1.05).any(0), strict=True) if not seen]
        if unseen:
            raise InputError(f"no face has {', '.join(unseen)} labelled within its box; {ADVICE}")
        return cls(names, torch.from_numpy(np.stack(crops)), torch.from_numpy(points).float())

    def views(self, chosen: Tensor, mirror: list[int] | None, size: int) -> tuple[Tensor, Tensor]:
        """Random views (M, size, size, 3) of the `chosen` (M,) faces, and their points (M, K, 2) there.

        With `mirror` they are mirror images: point k is then point `mirror[k]`, or unlabelled where that is -1.
        """
        points = self.points[chosen].nan_to_num(OUT_OF_VIEW)
        if mirror is not None:
            points = mirrored_points(points, mirror)
        warp = Warp.random(len(chosen), 0.6, mirror is not None, torch.device("cpu"))
        return recolour(warp.render(self.crops[chosen], CONTEXT, size)).permute(0, 2, 3, 1), warp.to_view(points)
