"""The embedding's batches and losses."""

from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor, nn

from trainers.boxes import BoxedPhotos
from trainers.dife.atlas import Atlas
from trainers.dife.faces import FaceTeacher, load_faces
from trainers.dife.keeping import Keeping, Kept
from trainers.dife.kin import Kin
from trainers.dife.matches import Taught, choose_queries, match
from trainers.dife.naming import MAX_EXAMPLES, borrowed_examples, labelled_examples, name_points
from trainers.dife.recipe import DifeRecipe
from trainers.dife.synthesis import Generated, Synthesis
from trainers.loop import Method, starting_model
from trainers.teachers.cache import Teacher
from trainers.teachers.maps import SurfaceMaps
from zoo.fitting.augment import CONTEXT, Warp, occlude, plain_views, recolour
from zoo.fitting.losses import in_view, matching_loss, weighted_mean
from zoo.media.drawing import contact_sheet, point_sheet
from zoo.models.dife import Dife
from zoo.nn.hardware import fast_dtype
from zoo.nn.matching import SHARPNESS, locate, sample, similarity
from zoo.store.folders import StoredModel

SUMMARY_FACES = 600  # unlabelled faces that the shape, the parts and the colours are learned from
PARTNERS = (1, 2)  # each face is matched with the faces this far after it in the batch


class Photos(NamedTuple):
    """N faces, then second views of the first T. Points are in the coordinates of the view that they lie in."""

    views: Tensor  # (N + T, S, S, 3)
    queries: Tensor  # (N + T, Q, 2)
    descriptors: Tensor  # (N + T, Q, C), the teacher's features at the queries
    matches: Tensor  # (P, N, Q, 2), where each face shows the queries of its P partners
    trust: Tensor  # (P, N, Q)


class Batch(NamedTuple):
    photos: Photos | None
    generated: Generated | None
    kept: Kept | None


class DifeMethod(Method):
    """A dense embedding in which the same place on any species' face has the same vector."""

    model: Dife

    def __init__(self, recipe: DifeRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        self.model = starting_model(recipe, recipe.model)
        crop_size = self.model.config.crop_size
        # Read now, so that a mistake in the labels shows before the training rather than after it.
        self.examples = labelled_examples(recipe.naming, data, crop_size) if recipe.naming else None
        boxed = BoxedPhotos(recipe, data, device)
        self.synthesis = recipe.synthesis and Synthesis(recipe.synthesis, self.model.config, recipe.seed, device)
        teacher = self._teacher(boxed)
        self.faces = load_faces(boxed, teacher, crop_size)
        self.parts = Atlas.learn(self.faces.features, self.faces.species).place(self.faces.features, self.faces.species)
        self.kin = Kin.of(self.faces.features, self.faces.species, self.faces.odds) if recipe.kin else None
        self.keeping = self._keeping(boxed) if recipe.kept else None
        self.to_teacher = nn.Linear(self.model.config.encoder.up[-1], self.faces.features.shape[1])
        self.to_teacher.requires_grad_(recipe.uses_photos)
        if self.synthesis:
            self.synthesis.consult(teacher)

    def batch(self, rng: np.random.Generator) -> Batch:
        return Batch(
            self._photos(rng) if self.recipe.uses_photos else None,
            self.synthesis.batch(rng, self.step) if self.synthesis else None,
            self.keeping.batch(self.recipe.kept_batch, self.recipe.shape_change, rng) if self.keeping else None,
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        # One pass, so that every kind of face shares the normalisation's statistics.
        maps = self.model(torch.cat([part.views for part in batch if part]))
        counts = [len(part.views) if part else 0 for part in batch]
        real, generated, kept = zip(*(values.split(counts) for values in maps), strict=True)
        losses = self._photo_losses(batch.photos, *real) if batch.photos else {}
        if batch.kept:
            losses["keeping"] = self.recipe.losses.keeping * batch.kept.loss(*kept)
        return losses | (self.synthesis(batch.generated, generated[0]) if self.synthesis else {})

    def stepped(self) -> None:
        if self.synthesis:
            self.synthesis.refresh(self.model.eval(), self.step + 1)
            self.model.train()

    def _teacher(self, boxed: BoxedPhotos) -> FaceTeacher:
        if self.recipe.surface_maps is None:
            return Teacher(self.recipe.teacher, self.device, self.recipe.face_size)
        maps = SurfaceMaps(Path(self.recipe.surface_maps))
        real = ((photo.image, photo.box) for source in self.recipe.sources for photo in boxed(source))
        maps.require(chain(real, self.synthesis.photos() if self.synthesis else ()))
        return maps

    def _keeping(self, boxed: BoxedPhotos) -> Keeping:
        keeper = starting_model(self.recipe.model_copy(update={"start_from": self.recipe.keeper}), self.recipe.model)
        return Keeping(keeper, boxed.crops(keeper.config.crop_size, sources=self.recipe.kept), self.device)

    def _photos(self, rng: np.random.Generator) -> Photos:
        recipe, count = self.recipe, self.recipe.batch_size
        chosen, taught = self._draw(count, rng, self.kin)
        queries = choose_queries(taught, recipe.queries)
        twice = max(1, round(recipe.second_views * count))
        # Mirroring all faces or none keeps the teacher's matches true without its features of the mirror images.
        warp = Warp.random(count + twice, recipe.shape_change, rng.random() < 0.5, self.device)
        shown = torch.arange(count + twice) % count
        crops = self.faces.crops[chosen[shown]].to(self.device)
        views = occlude(recolour(warp.render(crops, CONTEXT, self.model.config.crop_size), coats=True), 0.15)
        matches, trust = [], []
        for shift in PARTNERS:
            there, weights = match(queries, taught, taught.rolled(shift), recipe.use_atlas)
            matches.append(Warp(*(part[:count] for part in warp)).to_view(there.roll(-shift, 0)))
            trust.append(weights.roll(-shift, 0))
            if self.kin:  # the ends of the chain are strangers
                trust[-1][-shift:] = 0
        return Photos(
            views.permute(0, 2, 3, 1).contiguous(),
            warp.to_view(queries[shown]),
            sample(taught.features, queries)[shown],
            torch.stack(matches),
            torch.stack(trust),
        )

    def _photo_losses(self, batch: Photos, embedding: Tensor, features: Tensor) -> dict[str, Tensor]:
        count, weights = self.recipe.batch_size, self.recipe.losses
        twice = len(batch.views) - count
        first, second = embedding.split([count, twice])
        vectors = F.normalize(sample(embedding, batch.queries)[:count], dim=-1)
        shown = in_view(batch.queries)
        predicted = self.to_teacher(sample(features, batch.queries))
        distance = 1 - F.cosine_similarity(predicted, batch.descriptors, dim=-1)
        across = [
            matching_loss(vectors.roll(-shift, 0), first, matches, trust * shown[:count].roll(-shift, 0))
            for shift, matches, trust in zip(PARTNERS, batch.matches, batch.trust, strict=True)
        ]
        return {
            "distillation": weights.distillation * weighted_mean(distance, shown),
            "equivariance": weights.equivariance
            * matching_loss(vectors[:twice], second, batch.queries[count:], shown[:twice]),
            "matching": weights.matching * torch.stack(across).mean(),
        }

    def picture(self) -> Image.Image:
        """Points on the first face, moved to the others; and any pseudo-pairs."""
        chosen, taught = self._draw(12, np.random.default_rng(0))
        embedding, _ = self.model(plain_views(self.faces.crops[chosen], self.model.config.crop_size).to(self.device))
        vectors = F.normalize(sample(embedding[:1], choose_queries(taught, 12)[:1]), dim=-1)
        points, _ = locate(SHARPNESS * similarity(vectors, embedding))
        sheet = point_sheet(self.faces.crops[chosen].numpy(), points.cpu().numpy() / CONTEXT)
        return (
            contact_sheet([sheet, ImageOps.pad(self.synthesis.picture(), sheet.size)], 1) if self.synthesis else sheet
        )

    def finish(self) -> StoredModel:
        torch.manual_seed(self.recipe.seed)
        species, odds = self.faces.species.numpy(), self.faces.odds
        if self.recipe.summary:
            weights = np.array([self.recipe.summary.get(name, 1) for name in self.recipe.species])
            odds = odds * (weights / weights.sum() / np.bincount(species, odds))[species]
        rng = np.random.default_rng(self.recipe.seed)
        chosen = torch.from_numpy(rng.choice(len(odds), min(SUMMARY_FACES, 2 * len(odds)), p=odds))
        crops = self.faces.crops[chosen]
        return name_points(
            self.model,
            self.examples or borrowed_examples(crops),
            crops,
            self.faces.species[chosen],
            self.parts.headness[chosen],
        )

    def facts(self) -> dict[str, Any]:
        labelled = len(self.examples.crops) if self.examples else 0
        return {"labelled": labelled, "per_species": MAX_EXAMPLES, "mirror_transfer": self.model.config.mirror_transfer}

    def _draw(self, count: int, rng: np.random.Generator, kin: Kin | None = None) -> tuple[Tensor, Taught]:
        drawn = rng.choice(len(self.faces.odds), count, p=self.faces.odds)
        chosen = torch.tensor(kin.chain(int(drawn[0]), count, rng) if kin else drawn)
        features = self.faces.features[chosen].to(self.device, fast_dtype(self.device))
        return chosen, Taught(features, self.parts.of(chosen, self.device))
