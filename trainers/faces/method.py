"""Both decoders of a `faces` model, trained side by side on cached features."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from trainers.clustering import k_means
from trainers.faces import plans
from trainers.faces.examples import Examples, some
from trainers.faces.features import FeatureCache, dropped_out
from trainers.faces.finishing import head_cells, taught_points, with_threshold
from trainers.faces.labels import read_split
from trainers.faces.losses import dense_matching_loss, named_matching_loss, reader_losses
from trainers.faces.pictures import Picture
from trainers.faces.recipe import FacesRecipe
from trainers.faces.selftraining import Labeller
from trainers.faces.targets import HeadTargets, SceneTargets, dense_matches, stacked
from trainers.loop import Method, starting_model
from trainers.readouts import palette, separating_plane
from zoo.fitting.centres import finder_losses
from zoo.media.drawing import point_sheet
from zoo.pipeline.faces import FacesPipeline
from zoo.registry import assemble
from zoo.runtime.engines import Placement
from zoo.runtime.networks import store
from zoo.store.configs import FacesConfig
from zoo.store.folders import StoredModel
from zoo.visibility import VISIBLE

MATCHING, DISTILLATION = 0.3, 1.0
TYPICAL_VIEWS = 150


class Batch(NamedTuple):
    views: Tensor  # features (N, h, w, F): pairs of heads in a row, then views without one
    heads: HeadTargets
    places: Tensor  # (P, Q, 2), which correspond within each pair
    trust: Tensor  # (P, Q)
    scenes: Tensor  # features (M, h, w, F)
    centres: SceneTargets


class FacesMethod(Method):
    """Train a finder and a reader of heads on a frozen backbone."""

    def __init__(self, recipe: FacesRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        self.model = starting_model(recipe, FacesConfig(backbone=recipe.teacher))
        # Asked to give the backbone's features back, the embedding stays dense where no point is labelled.
        self.restore = nn.Linear(self.model.config.channels, self.model.config.backbone_width)
        start = cast(FacesPipeline, assemble(store(self.model), Placement(str(device))))
        self.cache = FeatureCache(start.config.backbone, partial(start.features, "read"))
        sources = [one.model_copy(update={"views": recipe.views.get(one.path, one.views)}) for one in recipe.sources]
        self.splits = [read_split(source, data) for source in sources]
        heads = [(split.source.weight, list(plans.head_views(split))) for split in self.splits]
        headless = [view for split in self.splits for view in plans.headless_views(split)]
        groups = [(split.source.scenes, split.training) for split in self.splits]
        scenes = list(plans.scenes(groups, recipe.scenes))
        self.model_labelled = 0
        if recipe.unlabelled:
            labeller = Labeller(start, self.cache, recipe.agreement)
            for source in recipe.unlabelled:
                photos, views = labeller.label(source, data)
                heads.append((source.weight, views))
                groups += [(source.scenes, photos)] if photos else []
                self.model_labelled += sum(len(photo.heads) for photo in photos)
            headless += labeller.mistakes([photo for s in self.splits if s.source.empty for photo in s.training])
            scenes += plans.scenes(groups, recipe.unlabelled_scenes)
        self.examples = Examples(heads, headless, scenes, recipe.left_out)
        self.cache.fill(self.examples.pictures)

    def batch(self, rng: np.random.Generator) -> Batch:
        heads, headless = self.examples.draw_views(self.recipe.batch_size, rng)
        matches = [dense_matches(*pair, rng) for pair in zip(heads[::2], heads[1::2], strict=True)]
        places, trust = stacked([(points, weights) for *pair, weights in matches for points in pair], self.device)
        scenes = some(self.examples.scenes, self.recipe.scene_batch, rng)
        return Batch(
            self._features([view.picture for view in heads + headless]),
            HeadTargets.of(heads + headless, self.device),
            places,
            trust,
            self._features(scenes),
            SceneTargets.of(scenes, self.device),
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        reading, count, width = self.model.reader(batch.views), len(batch.places), self.model.config.backbone_width
        embedding, heads = reading.embedding[:count], HeadTargets(*(values[:count] for values in batch.heads))
        taught = batch.views[:count, ..., -2 * width : -width]
        restored = self.restore(F.avg_pool2d(embedding, 2).permute(0, 2, 3, 1))
        return {
            **reader_losses(reading, batch.heads, self.recipe.hidden_weight),
            **finder_losses(self.model.finder(batch.scenes[..., : self.model.finder.inputs]), batch.centres),
            "named_matches": MATCHING * named_matching_loss(embedding, heads),
            "dense_matches": MATCHING * dense_matching_loss(embedding, batch.places, batch.trust),
            "distillation": DISTILLATION * F.mse_loss(restored.float(), taught),
        }

    def picture(self) -> Image.Image:
        pictures = [view.picture for view in self.examples.draw_views(14, np.random.default_rng(0))[0]]
        points, scores, *_ = self.model.read(self.cache.batch(pictures, self.device))
        shown = points[:, :-1].masked_fill(scores[..., None] < VISIBLE, torch.nan)
        return point_sheet(np.stack([picture.render() for picture in pictures]), shown.cpu().numpy())

    @torch.no_grad()
    def finish(self) -> StoredModel:
        model, views = self.model, self.examples.draw_views(TYPICAL_VIEWS, np.random.default_rng(0))[0]
        model.taught = taught_points(self.examples.heads).to(self.device)
        points, scores, *_, embedding = model.read(self.cache.batch([view.picture for view in views], self.device))
        cells, on_head = head_cells(embedding, points, scores, HeadTargets.of(views, self.device))
        model.part_centres = F.normalize(k_means(cells[on_head], model.config.parts))
        model.outline, model.palette = separating_plane(cells, on_head), palette(cells[on_head])
        held_back = [photo for split in self.splits for photo in split.held_back if self.examples.allows(photo)]
        return with_threshold(store(model), held_back, Placement(str(self.device)))

    def facts(self) -> dict[str, Any]:
        labelled = sum(len(photo.heads) for split in self.splits for photo in split.training)
        return {"labelled": labelled, "model_labelled": self.model_labelled}

    def _features(self, pictures: Sequence[Picture]) -> Tensor:
        features = self.cache.batch(pictures, self.device)
        return dropped_out(features, self.recipe.channel_dropout, self.recipe.patch_dropout)
