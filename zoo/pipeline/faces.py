"""The pipeline of `faces-large`, whose features come from a backbone that is downloaded."""

import numpy as np

from zoo.backbones.vit_weights import PATCH, first_blocks, load_checkpoint
from zoo.detection.tiles import TILES
from zoo.errors import InputError
from zoo.pipeline.base import Setup
from zoo.pipeline.fitted import FittablePipeline
from zoo.runtime.blueprint import Blueprint
from zoo.store.configs import FacesConfig, VitConfig
from zoo.store.folders import StoredModel

WITHOUT_DOWNLOAD = "faces-small"


class FacesPipeline(FittablePipeline):
    config: FacesConfig
    tiling = TILES

    def __init__(self, stored: StoredModel, setup: Setup) -> None:
        super().__init__(stored, setup)
        config = self.config
        try:
            weights = load_checkpoint(config.backbone, config.backbone_width, max(config.depth, config.finder_depth))
        except InputError as error:
            raise InputError(
                f"this model's backbone cannot be had: {error}. The model {WITHOUT_DOWNLOAD} needs no download, "
                "and gives the same points less reliably"
            ) from error
        self._backbones = {
            method: Blueprint(
                "zoo.backbones.vit:Vit",
                VitConfig(width=config.backbone_width, depth=depth),
                first_blocks(weights, depth),
            )
            for method, depth in (("scan", config.finder_depth), ("read", config.depth))
        }
        self._engines = {method: setup.placement.engine(blueprint) for method, blueprint in self._backbones.items()}

    @property
    def blueprints(self) -> list[Blueprint]:
        return [*super().blueprints, *self._backbones.values()]

    @property
    def embedding_size(self) -> tuple[int, int]:
        return 2 * self.config.crop_size // PATCH, self.config.channels

    def features(self, method: str, picture: np.ndarray) -> np.ndarray:
        return self._engines[method].run("features", [picture])[0][0]
