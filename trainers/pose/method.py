"""The pose decoder's batches and losses."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from trainers.faces import plans
from trainers.faces.features import FeatureCache
from trainers.faces.labels import read_split
from trainers.faces.plans import View
from trainers.faces.selftraining import Labeller
from trainers.loop import Method, starting_model
from trainers.pose.groups import DIP, Estimate, estimate_poses
from trainers.pose.readings import Readings, subjects
from trainers.pose.recipe import AnglesRecipe
from trainers.pose.shapes import shape_sheet
from trainers.pose.turning import turned_views
from trainers.viewpoints import rarity
from zoo.fitting.losses import weighted_mean
from zoo.geometry.rotations import to_angles, to_matrices, turns
from zoo.media.drawing import contact_sheet, draw_axes
from zoo.models.faces import FacesNetwork
from zoo.nn.hardware import fast_dtype
from zoo.nn.matching import grid
from zoo.pipeline.faces import FacesPipeline
from zoo.registry import assemble, read
from zoo.runtime.engines import Placement
from zoo.store.configs import FacesConfig

RIGHT = 0.5  # between two rotation matrices, about 20°: a score is the chance of lying so near
WARPED, JITTER = 0.7, 0.07  # the share of views whose features are turned, and how far they are scaled and shifted
LOST_POINTS = 0.1  # the share of the reader's points that a batch leaves out


class Batch(NamedTuple):
    readings: Readings
    rotations: Tensor  # (N, 3, 3)
    sureness: Tensor  # (N,)


class AnglesMethod(Method):
    """Give a `faces` model head angles, with no angle label. Its finder and its reader stay as they are."""

    model: FacesNetwork

    def __init__(self, recipe: AnglesRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        self.model = _with_new_decoder(starting_model(recipe, FacesConfig())).to(device)
        self.parent = cast(FacesPipeline, assemble(read(recipe.start_from), Placement(str(device))))
        cache = FeatureCache(self.parent.config.backbone, partial(self.parent.features, "read"))
        sets = [(source.weight, list(plans.head_views(read_split(source, data)))) for source in recipe.sources]
        labeller = Labeller(self.parent, cache, recipe.agreement)
        sets += [(source.weight, labeller.label(source, data)[1]) for source in recipe.unlabelled]
        views = [view for _, its in sets for view in its]
        readings = Readings.of(self.model, cache, [view.picture for view in views])
        self.groups, estimates = estimate_poses(subjects(views), readings, recipe.groups, self.model.outline.cpu())
        self.heads = len(estimates)

        by_view = {number: estimate for estimate in estimates for number in estimate.subject.views}
        behind = [by_view[number] for number in range(len(views))]
        lessons = [
            (view.picture, view.picture.layers[0].window.rotation_in_view(estimate.rotation), estimate)
            for view, estimate in zip(views, behind, strict=True)
        ]
        odds = _odds(sets, behind)
        rendered = list(turned_views(behind, odds, recipe.rendered, recipe.widest_turn))
        if rendered:
            readings = readings.joined(Readings.of(self.model, cache, [picture for picture, *_ in rendered]))
            odds = np.append(odds, np.full(len(rendered), recipe.rendered_weight / len(rendered)))
        self.pictures, rotations, behind = zip(*lessons, *rendered, strict=True)
        self.readings, self.odds = readings, odds / odds.sum()
        self.rotations = torch.tensor(np.array(rotations), dtype=torch.float32)
        self.sureness = torch.tensor([estimate.sureness for estimate in behind])

    def train(self, mode: bool = True) -> "AnglesMethod":
        super().train(False)
        self.model.orienter.train(mode)
        return self

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = torch.from_numpy(rng.choice(len(self.odds), self.recipe.batch_size, p=self.odds))
        tokens, points, scores, visible = self.readings.at(chosen)
        rolls = rng.normal(0, self.recipe.roll, len(chosen)) * (rng.random(len(chosen)) < WARPED)
        rolled = torch.tensor(to_matrices(np.outer(rolls, [0, 0, 1])), dtype=torch.float32)
        zoom, shift = (torch.tensor(rolls != 0)[:, None, None] * JITTER * torch.randn(len(rolls), 1, n) for n in (1, 2))
        tokens = _warped(tokens, rolled[:, :2, :2] / zoom.exp(), shift)
        points = (points - shift) @ rolled[:, :2, :2].mT * zoom.exp()
        tokens *= F.dropout(torch.ones_like(tokens[:, :1, :1]), self.recipe.channel_dropout)
        scores = scores * (torch.rand_like(scores) > LOST_POINTS)
        readings = Readings(*(values.to(self.device).float() for values in (tokens, points, scores, visible)))
        rotations = rolled @ self.rotations[chosen]
        return Batch(readings, rotations.to(self.device), self.sureness[chosen].to(self.device))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rotations, logits, _ = self.model.orienter(*batch.readings)
        misses = ((rotations - batch.rotations).square().sum((1, 2)) + 1e-3).sqrt()
        right = batch.sureness.sqrt() / (1 + (misses.detach() / RIGHT) ** 4)
        return {
            "rotation": 4 * weighted_mean(misses, batch.sureness),
            "score": 0.3 * F.binary_cross_entropy_with_logits(logits, right),
        }

    def picture(self) -> Image.Image:
        """The decoder's axes on some views, rendered ones last; and each group's shape from three sides."""
        chosen = np.linspace(0, len(self.pictures) - 1, 18).astype(int).tolist()
        found = self.model.orienter(*(values.to(self.device).float() for values in self.readings.at(chosen)))
        pictures = [Image.fromarray(self.pictures[index].render()) for index in chosen]
        for picture, angles in zip(pictures, to_angles(found.rotations.cpu().numpy()), strict=True):
            draw_axes(picture, np.array([0, 0, *picture.size]) - 0.5, angles)
        sheets = contact_sheet(pictures, columns=6), shape_sheet(self.groups)
        return Image.fromarray(np.hstack([np.asarray(sheet) for sheet in sheets]))

    def facts(self) -> dict[str, Any]:
        return {"text": "angles", "parent_card": self.parent.card or "", "heads": self.heads, "dip": DIP}


def _with_new_decoder(parent: FacesNetwork) -> FacesNetwork:
    network = FacesNetwork(parent.config.model_copy(update={"pose": True}))
    kept = {name: values for name, values in parent.state_dict().items() if not name.startswith("orienter.")}
    network.load_state_dict(network.state_dict() | kept)
    network.requires_grad_(False).orienter.requires_grad_(True)
    return network.eval()


def _warped(tokens: Tensor, matrices: Tensor, shifts: Tensor) -> Tensor:
    """Each cell of `tokens` (N, h, h, C) takes what was at its place @ `matrices` (N, 2, 2) + `shifts` (N, 1, 2)."""
    size = tokens.shape[1]
    cells = (((grid(size) @ matrices + shifts + 1) * size - 1) / 2).clamp(0, size - 1)
    across, down = (1 - (cells[..., None] - torch.arange(size)).abs()).relu().unbind(2)
    # As one matrix product it is several times faster than gathering.
    dtype = fast_dtype(tokens.device)
    weights = (down.to(dtype)[..., None] * across.to(dtype)[:, :, None]).flatten(2)
    return (weights @ tokens.flatten(1, 2).to(dtype)).view_as(tokens)


def _odds(sets: Sequence[tuple[float, list[View]]], estimates: Sequence[Estimate]) -> np.ndarray:
    """Each view's (N,). A set's views share its weight, and its rare turns get more of it."""
    aside = torch.tensor(turns(np.array([estimate.rotation for estimate in estimates])))
    shares = [rarity(its).sqrt().numpy() for its in aside.split([len(views) for _, views in sets])]
    odds = [weight * its / its.sum() for (weight, _), its in zip(sets, shares, strict=True)]
    return np.concatenate(odds, dtype=float)
