"""The finder alone, on labelled photos and on those whose heads the whole model has found."""

from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from PIL import Image
from pydantic import Field, PositiveInt
from torch import Tensor

from trainers.distil.footage import Footage
from trainers.distil.lessons import Teacher, head_counts
from trainers.distil.recipe import DistilSource
from trainers.faces import plans
from trainers.faces.examples import some
from trainers.faces.features import FeatureCache, dropped_out
from trainers.faces.finishing import with_threshold
from trainers.faces.labels import Split, read_split
from trainers.faces.targets import CELL, SceneTargets
from trainers.loop import Method, starting_model
from trainers.recipe import Recipe
from zoo.fitting.centres import finder_losses
from zoo.media.drawing import point_sheet
from zoo.models.faces import FacesNetwork
from zoo.pipeline.faces import FacesPipeline
from zoo.registry import from_pretrained
from zoo.runtime.engines import Placement
from zoo.runtime.networks import store
from zoo.store.configs import FacesConfig
from zoo.store.folders import StoredModel


class FacesFinderRecipe(Recipe):
    SOURCE = DistilSource

    start_from: str = "faces-large"  # which also labels the sources that are neither `labelled` nor `empty`
    sources: tuple[DistilSource, ...] = Field(min_length=1)
    scenes: PositiveInt = 2000
    channel_dropout: float = Field(default=0.15, ge=0, lt=1)  # of the cached features, which repeat


class FacesFinderMethod(Method):
    """Train the finder of a `faces` model further. The rest of it stays as it is."""

    model: FacesNetwork

    def __init__(self, recipe: FacesFinderRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        self.model = starting_model(recipe, FacesConfig())
        self.model.requires_grad_(False).finder.requires_grad_(True)
        self.parent = cast(FacesPipeline, from_pretrained(recipe.start_from, device=device))
        self.splits = [self._split(source, data) for source in recipe.sources]
        self.scenes = list(plans.scenes([(one.source.scenes, one.training) for one in self.splits], recipe.scenes))
        config = self.parent.config
        self.cache = FeatureCache(f"{config.backbone} {config.finder_depth}", partial(self.parent.features, "scan"))
        self.cache.fill(self.scenes)

    def batch(self, rng: np.random.Generator) -> tuple[Tensor, SceneTargets]:
        scenes = some(self.scenes, self.recipe.batch_size, rng)
        features = dropped_out(self.cache.batch(scenes, self.device), self.recipe.channel_dropout)
        return features, SceneTargets.of(scenes, self.device)

    def forward(self, batch: tuple[Tensor, SceneTargets]) -> dict[str, Tensor]:
        return finder_losses(self.model.finder(batch[0]), batch[1])

    def picture(self) -> Image.Image:
        """The best place in some scenes."""
        scenes = self.scenes[:14]
        logits = self.model.finder(self.cache.batch(scenes, self.device)).logits[:, 0].cpu()
        cells = torch.stack(torch.unravel_index(logits.flatten(1).argmax(1), logits.shape[1:])[::-1], 1)
        places = (cells[:, None].numpy() + 0.5) * 2 * CELL / plans.SCENE - 1
        return point_sheet(np.stack([scene.render() for scene in scenes]), places)

    def finish(self) -> StoredModel:
        held_back = [photo for split in self.splits for photo in split.held_back]
        return with_threshold(store(self.model), held_back, Placement(str(self.device)))

    def facts(self) -> dict[str, Any]:
        return {"text": "faces-finder", "parent_card": self.parent.card or "", **head_counts(self.splits)}

    def _split(self, source: DistilSource, data: Path | None) -> Split:
        if source.labelled or source.empty:
            return read_split(source, data)
        return Teacher(self.parent).label(
            source, Footage((data or Path()) / source.path, source.limit or self.recipe.scenes)
        )
