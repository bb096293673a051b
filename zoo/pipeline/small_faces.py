"""The pipeline of `faces-small`, and of the models that `trainers.adapt` makes."""

import numpy as np

from zoo.detection.tiles import PYRAMID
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
