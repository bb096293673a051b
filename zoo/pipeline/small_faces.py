"""The pipeline of `faces-small`, and of the models that `trainers.adapt` makes."""

import numpy as np

from zoo.detection.tiles import PYRAMID
from zoo.geometry.rotations import levelled
from zoo.models.faces_scheme import Scheme
from zoo.pipeline.base import Setup
from zoo.pipeline.fitted import FittablePipeline
from zoo.store.configs import SmallFacesConfig
from zoo.store.folders import StoredModel


class SmallFacesPipeline(FittablePipeline):
    config: SmallFacesConfig
    tiling, small_reader = PYRAMID, True

    def __init__(self, stored: StoredModel, setup: Setup) -> None:
        super().__init__(stored, setup)
        self.gives_kinds = self.config.heads

    @property
    def scheme(self) -> Scheme:
        return Scheme(self.config.names, self.config.mirror, self.config.context)

    @property
    def embedding_size(self) -> tuple[int, int]:
        return self.config.cells, self.config.channels

    def features(self, method: str, picture: np.ndarray) -> np.ndarray:
        return self.engine.run("finder.features" if method == "scan" else "features", [picture])[0][0]

    def decode(self, method: str, features: np.ndarray) -> list[np.ndarray]:
        results = super().decode(method, features)
        if method == "read" and self.config.pose and self.scheme.is_face:  # its eyes are surer than its roll
            points, scores, *_, rotation, _ = results
            results[-2] = levelled(rotation, points[1] - points[0], scores[:2].min())
        return results
