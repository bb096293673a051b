"""The pose network's batches and losses."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from trainers.boxes import BoxedPhotos
from trainers.headpose.landmarks import LANDMARKS, partners, sight, starting_descriptors
from trainers.headpose.parts import PARTS, part_maps, recover_from_parts
from trainers.loop import Method, starting_network
from trainers.posing import Posed, PoseRecipe, depth_maps, named_faces, new_views, random_turns
from trainers.viewpoints import rarity
from zoo.fitting.augment import CONTEXT, Warp, occlude, plain_views, recolour, typical_views
from zoo.fitting.losses import matching_loss, weighted_mean
from zoo.geometry.rotations import to_angles, turns
from zoo.media.drawing import contact_sheet, draw_axes
from zoo.models.headpose import HeadPose
from zoo.nn.matching import sample
from zoo.runtime.networks import store
from zoo.store.configs import HeadPoseConfig
from zoo.store.folders import StoredModel

TAUGHT = 24  # landmarks whose heatmaps a step trains


class HeadPoseRecipe(PoseRecipe):
    start_from: str | None = Field("dife-all", min_length=1)  # the network starts as its embedding
    landmarks: Literal["embedding", "teacher"] = (
        "embedding"  # that embedding is the more exact, but only from the front
    )
    most_faces: PositiveInt | None = None  # drawn at random from each source; the teacher is slow
    steadiness: NonNegativeFloat = 0  # the weight of two views of one face giving one pose
    reach: float = Field(0.57, gt=0.2, le=1)  # of the landmarks from the mean box's centre, with 1 at its edge


class Batch(NamedTuple):
    views: Tensor  # (N, S, S, 3)
    points: Tensor  # (N, K, 2)
    rotations: Tensor  # (N, 3, 3)
    trust: Tensor  # (N,)


class HeadPoseMethod(Method):
    """Yaw, pitch and roll of one species' heads, learned without an angle label."""

    model: HeadPose

    def __init__(self, recipe: HeadPoseRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        self.partners = partners(2 * PARTS if recipe.landmarks == "teacher" else LANDMARKS)
        self.model = starting_network(recipe, HeadPoseConfig(mirror=tuple(self.partners))).to(device).eval()
        photos = BoxedPhotos(recipe, data, device)
        self.faces = photos.crops(self.model.config.crop_size, recipe.most_faces)
        origin, embeddings = named_faces(recipe.origin, self.faces), self._embeddings()
        self.depths, self.odds = depth_maps(recipe, self.faces.crops, device), self.faces.odds
        if recipe.landmarks == "teacher":
            structure, sightings = recover_from_parts(part_maps(photos.teacher.boxes_of(self.faces.crops)))
            self.posed = Posed.of(structure, *sightings, True, origin, self.depths)
            descriptors = F.normalize(sample(embeddings[0].float(), self.posed.placed[..., :2]).mean(0))
            odds = self.odds * rarity(torch.from_numpy(turns(self.posed.rotations.numpy()))).sqrt().numpy()
            self.odds = odds / odds.sum()
        else:
            descriptors = starting_descriptors(embeddings, recipe.reach)
            self.posed = Posed.estimate(*sight(descriptors, embeddings), self.partners, origin, self.depths)
        self.frontal = self.posed.frontal()
        self.model.looks.data, self.model.shape = descriptors.to(device), self.posed.shape.to(device)

    def batch(self, rng: np.random.Generator) -> Batch:
        recipe, posed, mirrored = self.recipe, self.posed, rng.random() < 0.5
        count = self._rendered
        real = torch.from_numpy(rng.choice(len(self.frontal), recipe.batch_size - count, p=self.odds))
        if recipe.steadiness:
            real[1::2] = real[:-1:2].clone()
        crops = self.faces.crops[real]
        points = posed.placed[real, :, :2]
        rotations = posed.rotations[real]
        trust = posed.fit[real]
        if count:
            chosen = torch.from_numpy(rng.choice(len(self.frontal), count, p=self.frontal))
            new = new_views(
                self.faces.crops, posed.placed, posed, self.depths, random_turns(recipe, count, rng), chosen
            )
            crops, points, rotations = (torch.cat(pair) for pair in zip((crops, points, rotations), new, strict=True))
            trust = torch.cat([trust, posed.fit[chosen]])
        warp = Warp.random(len(crops), 0, mirrored, self.device)  # with no stretching, which would change the pose
        views = occlude(recolour(warp.render(crops.to(self.device), CONTEXT, self.model.config.crop_size)), 0.25)
        in_plane = F.pad(F.normalize(warp.matrix, dim=-1), (0, 1, 0, 1))
        in_plane[:, 2, 2] = 1
        rotations = in_plane @ rotations.to(self.device)
        if mirrored:
            points, rotations = points[:, self.partners], rotations * rotations.new_tensor([-1, 1, 1])
        return Batch(
            views.permute(0, 2, 3, 1).contiguous(),
            warp.to_view(points.to(self.device)),
            rotations,
            trust.to(self.device),
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        embedding, _ = self.model(batch.views)
        some = torch.randperm(len(self.partners))[:TAUGHT]
        heatmaps = matching_loss(self.model.looks[None, some], embedding, batch.points[:, some], batch.trust[:, None])
        logits = self.model.logits(embedding)
        with torch.autocast(self.device.type, enabled=False):
            errors = batch.rotations.mT @ self.model.pose(logits).rotation
        misses = _distance(errors, torch.eye(3, device=self.device))
        losses = {"heatmaps": heatmaps, "pose": 4 * weighted_mean(misses, batch.trust)}
        if self.recipe.steadiness:  # a face's label is rough, but its two views should be off by the same
            real = errors[: len(errors) - self._rendered]
            losses["steadiness"] = self.recipe.steadiness * _distance(real[1::2], real[:-1:2]).mean()
        return losses

    def picture(self) -> Image.Image:
        """The network's axes on some views, rendered ones last."""
        views = self.batch(np.random.default_rng(0)).views[-18:]
        pictures = [Image.fromarray(view).resize((192, 192)) for view in views.byte().cpu().numpy()]
        for picture, angles in zip(pictures, to_angles(self.model.orient(views)[0].cpu().numpy()), strict=True):
            draw_axes(picture, np.array([0, 0, 191, 191]), angles)
        return contact_sheet(pictures, columns=6)

    def finish(self) -> StoredModel:
        return store(self.model, typical_views(self.faces.crops, self.model.config.crop_size))

    @property
    def _rendered(self) -> int:
        """How many views of a batch, its last."""
        return round(self.recipe.rendered * self.recipe.batch_size)

    @torch.no_grad()
    def _embeddings(self) -> Tensor:
        """(2, N, C, H, W), of the faces and of their mirror images."""
        views = (
            plain_views(crops, self.model.config.crop_size).to(self.device) for crops in self.faces.crops.split(32)
        )
        return torch.cat(
            [self.model(torch.cat([part, part.flip(2)]))[0].half().cpu().unflatten(0, (2, -1)) for part in views], 1
        )


def _distance(a: Tensor, b: Tensor) -> Tensor:
    """Between rotations (..., 3, 3), smoothed where they are alike."""
    return ((a - b).square().sum((-1, -2)) + 1e-3).sqrt()
