"""The heads that a faces model sees in each photo, kept outside the run so that no photo is labelled twice."""

import hashlib
from typing import Any

import numpy as np
from PIL import Image

from zoo.detection.sightings import Sighting
from zoo.files import atomic, cache_folder
from zoo.geometry.windows import Window
from zoo.media.exposure import brightened
from zoo.pipeline.spotting import SpottingPipeline
from zoo.version import __version__

POSSIBLE = 0.15  # a head's score, from which the rest of its photo is not surely background


class Sightings:
    def __init__(self, model: SpottingPipeline) -> None:
        self.model = model
        self.folder = cache_folder() / "lessons" / f"{model.fingerprint()[:16]}-{__version__}"

    def possible(self, image: Image.Image) -> list[Sighting]:
        """Also those under the model's threshold."""
        path = self.folder / f"{hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()}.npz"
        if not path.exists():
            found = self.model.spotter._replace(threshold=POSSIBLE)(brightened(image))
            columns = zip(Sighting._fields, zip(*found, strict=True), strict=False)
            arrays = {name: np.array(values, "f4") for name, values in columns if values[0] is not None}
            with atomic(path) as draft:
                np.savez(draft, allow_pickle=False, **arrays)
        with np.load(path) as stored:
            rows: list[dict[str, Any]] = [
                dict(zip(stored, row, strict=True)) for row in zip(*stored.values(), strict=True)
            ]
        return [
            one._replace(window=Window._make(np.asarray(one.window).tolist()))
            for one in (Sighting(**row) for row in rows)
        ]

    def find(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """Square boxes (N, 4), as the labelled sets have them, and their scores (N,)."""
        sure = [one for one in self.possible(image) if one.score >= self.model.config.threshold]
        return np.reshape([one.box for one in sure], (-1, 4)).astype(float), np.array([one.score for one in sure])
