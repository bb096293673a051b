"""Labelled faces as crops, ready to learn from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.fitting.augment import CONTEXT, OUT_OF_VIEW, Warp, context_crop, mirrored_points, recolour
from zoo.geometry.boxes import to_crop
from zoo.media.images import ImageInput, describe, load_image
from zoo.models.faces_scheme import NAMES
from zoo.visibility import VISIBLE

MAX_POINTS = 1000


class Examples(NamedTuple):
    names: list[str]
    crops: Tensor  # uint8 (N, S, S, 3), with context
    points: Tensor  # (N, K, 2) in crop coordinates, NaN where not labelled

    @classmethod
    def of(cls, labelled: Iterable[tuple[ImageInput, Faces]], crop_size: int) -> "Examples":
        """Points are matched up by name, so the photos may differ in which they label and in what order."""
        crops, faces, shown = [], [], set[str]()
        for image, given in _checked(labelled):
            photo = load_image(image)
            shown.update(given.names[index] for index in np.nonzero(given.scores >= VISIBLE)[1])
            placed = np.where(given.scores[..., None] == 0, np.nan, given.points)  # such as a bird's ears
            for box, points in zip(given.boxes, to_crop(placed, given.boxes), strict=True):
                stray = np.abs(points).max(-1, initial=0) > 2 * CONTEXT
                if stray.any():
                    raise InputError(f"{describe(image)}: {given.names[stray.argmax()]} lies far from its face's box")
                if np.isfinite(points).all(-1).any():
                    crops.append(context_crop(photo, box, crop_size))
                    faces.append(dict(zip(given.names, points, strict=True)))
        # Labels that began as faces-large's results list all of its points, also those that no face shows.
        names = list(dict.fromkeys(name for face in faces for name in face if name in shown or name not in NAMES))
        if not 0 < len(names) <= MAX_POINTS:
            raise InputError(f"fitting needs 1 to {MAX_POINTS:,} labelled points on a face, got {len(names):,}")
        points = np.array([[face.get(name, (np.nan, np.nan)) for name in names] for face in faces])
        points[np.isnan(points).any(-1)] = np.nan
        unseen = [name for name, seen in zip(names, (np.abs(points).max(-1) < 1.2).any(0), strict=True) if not seen]
        if unseen:
            raise InputError(f"no face has {', '.join(unseen)} labelled within its box; label it or leave it out")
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


def _checked(labelled: Iterable[tuple[ImageInput, Faces]]) -> Iterable[tuple[ImageInput, Faces]]:
    for item in labelled:
        if not (isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], Faces)):
            raise InputError(f"fitting takes (image, zoo.Faces) pairs, got {item!r:.60}")
        yield item
