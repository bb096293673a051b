"""The main loop (Tourani et al., Algorithm 1): tokens first, then epochs of landmarks, poses and rendered views."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from trainers.boxes import BoxedPhotos
from trainers.loop import Method
from trainers.posing import Posed, depth_maps, named_faces, new_views, random_turns
from trainers.recipe import Recipe
from trainers.sgll.localisation import CHUNK, Landmarks, candidates, survivors
from trainers.sgll.prompts import as_tokens, choose_prompts
from trainers.sgll.recipe import SgllRecipe
from trainers.sgll.whitening import mean_features, whitened
from trainers.teachers.cache import cached
from zoo.backbones.attention import load_backbone
from zoo.fitting.augment import CONTEXT, Warp, plain_views, recolour
from zoo.fitting.losses import in_view, weighted_mean
from zoo.geometry.rotations import to_angles
from zoo.media.drawing import point_sheet
from zoo.models.sgll import Sgll
from zoo.nn.hardware import fast_dtype, seeded
from zoo.nn.matching import favour, peaks
from zoo.nn.shapes import ShapePrior
from zoo.runtime.networks import store
from zoo.store.folders import StoredModel

SPREAD = 0.055  # of the Gaussian that a token's attention should be, in crop coordinates
LEAST_SPREAD = 0.66  # in cells
PLACE = 20  # the weight of the distance from its peak to the landmark
POSE = 4  # and of the pose network's error
TOKEN_RATE = 10  # times the adapter's
CPU = torch.device("cpu")


class Views(NamedTuple):
    latents: Tensor  # (M, Z, h, w)
    points: Tensor  # (M, K, 2)
    weights: Tensor  # (M, K)
    rotations: Tensor  # (M, 3, 3)
    trust: Tensor  # (M,), in those


class SgllMethod(Method):
    """Landmarks and head angles of one species, from learned tokens that attend into a frozen backbone."""

    model: Sgll
    points: Tensor  # (N, K, 2), the pseudo-landmarks
    weights: Tensor  # (N, K)

    def __init__(self, recipe: SgllRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device, config = recipe, device, recipe.model
        self.backbone = load_backbone(config.kind, config.backbone, device)
        self.faces = BoxedPhotos(recipe, data, device).crops(config.crop_size)
        self.origin = named_faces(recipe.origin, self.faces)
        self.depths = depth_maps(recipe, self.faces.crops, device)
        count = len(self.faces.crops)
        with seeded(recipe.seed):  # so that every recipe on these faces finds their latents in the cache
            warps = [Warp.random(count, 0.3, _is_mirrored(1 + index), CPU) for index in range(recipe.views)]
            self.warps = [Warp.none(count), *warps]
            self.latents = torch.stack(
                [self._encode(self.faces.crops, warp, index > 0) for index, warp in enumerate(self.warps)]
            )
        sizes = (self.backbone.token_width, self.backbone.latent_width, self.latents.shape[-1])
        self.model = Sgll(config.model_copy(update={"sizes": sizes})).to(device)
        landmarks, self.mirror = self._localise()
        for name, values in landmarks._asdict().items():
            self.register_buffer(name, values.to(device))
        self._learn_shape()
        self.prepared = -1  # the epoch that `rendered` and `buckets` are for

    def optimizer(self, recipe: Recipe) -> torch.optim.Optimizer:
        groups = [
            {"params": [self.model.tokens], "rate": TOKEN_RATE},
            {"params": [values for name, values in self.model.named_parameters() if name != "tokens"]},
        ]
        return torch.optim.AdamW(groups, recipe.learning_rate, weight_decay=recipe.weight_decay)  # type: ignore[arg-type]

    def batch(self, rng: np.random.Generator) -> Views:
        self._prepare(self.recipe.epoch(self.step))
        totals = np.array([self.odds[bucket].sum() for bucket in self.buckets])
        bucket = self.buckets[rng.choice(len(totals), p=totals / totals.sum())]
        chosen = torch.from_numpy(
            rng.choice(bucket, self.recipe.batch_size, p=self.odds[bucket] / self.odds[bucket].sum())
        )
        real = chosen[chosen < len(self.real.points)]
        new = chosen[chosen >= len(self.real.points)] - len(self.real.points)
        (first, second), *labels = zip(self.real, self.rendered, strict=True)
        # Joined with their channels last, as they are stored and as attention reads them.
        latents = torch.cat([first.movedim(1, -1)[real], second.movedim(1, -1)[new]]).movedim(-1, 1)
        return Views(
            latents.to(self.device, fast_dtype(self.device)),
            *(torch.cat([first[real], second[new]]).to(self.device).float() for first, second in labels),
        )

    def forward(self, batch: Views) -> dict[str, Tensor]:
        posing = self.recipe.epoch(self.step) > 0
        logits = self.model(batch.latents, adapted=posing)
        weights = batch.weights * in_view(batch.points)
        spread = max(SPREAD, 2 * LEAST_SPREAD / logits.shape[-1])
        wanted = favour(torch.zeros_like(logits), batch.points, spread).flatten(2).softmax(-1)
        misses = (peaks(logits, 2, favour(torch.zeros_like(logits), batch.points, 1))[0] - batch.points).norm(dim=-1)
        losses = {
            "attention": weighted_mean(-(wanted * logits.flatten(2).log_softmax(-1)).sum(-1), weights),
            "place": PLACE * weighted_mean(misses, weights),
        }
        if posing and self.model.pose:
            with torch.autocast(self.device.type, enabled=False):
                rotations = self.model.pose(batch.latents, *self.model.read(logits.detach()))
            errors = (rotations - batch.rotations).square().sum((1, 2))
            losses["pose"] = POSE * weighted_mean((errors + 1e-3).sqrt(), batch.trust)
        return losses

    @torch.no_grad()
    def stepped(self) -> None:
        """After an epoch, the landmarks become the model's own. They count as far as its views of a face agree."""
        if self.recipe.epoch(self.step + 1) == self.recipe.epoch(self.step):
            return
        found = []
        for view, (warp, latents) in enumerate(zip(self.warps, self.latents, strict=True)):
            points, scores = self._locate(latents)
            found.append(self._as_in(view, Landmarks(warp.to_source(points), scores * in_view(1.05 * points))))
        points = torch.stack([view.points for view in found])
        weights = torch.stack([view.weights for view in found])[..., None] + 1e-9
        middle = points.take_along_dim(weights.argmax(0, keepdim=True), 0)
        weights = weights / (1 + (points - middle).square().sum(-1, keepdim=True) / 0.06**2)
        self.points.copy_((points * weights).sum(0) / weights.sum(0))
        self.weights.copy_(weights.mean(0)[..., 0])
        self._learn_shape()

    def picture(self) -> Image.Image:
        """The model's landmarks, on photos and then on rendered views."""
        crops = torch.cat([self.faces.crops[:12], self.samples])
        points = self._locate(torch.cat([self.latents[0, :12], self.rendered.latents[: len(self.samples)]])).points
        return point_sheet(crops.numpy(), points.numpy() / CONTEXT)

    def finish(self) -> StoredModel:
        if self.recipe.mirror_image:
            self.model.config = self.model.config.model_copy(update={"mirror": tuple(self.mirror)})
        return store(self.model)

    def _learn_shape(self) -> None:
        surer = self.weights.mean(1) >= self.weights.mean(1).quantile(0.3)
        self.model.mean_shape, self.model.shape_modes = ShapePrior.of_faces(
            self.points[surer], 2 * self.points.shape[1], 0.2
        )

    def _encode(self, crops: Tensor, warp: Warp, recoloured: bool = False) -> Tensor:
        """float16 latents (N, Z, h, w), on the CPU."""

        def encode(pixels: Tensor) -> Tensor:
            return self.backbone.encode(pixels).movedim(1, -1)

        config, latents = self.recipe.model, list[Tensor]()
        for chunk in torch.arange(len(crops)).split(CHUNK):
            some = Warp(*(part[chunk] for part in warp)).to(self.device)
            views = some.render(crops[chunk].to(self.device), CONTEXT, config.crop_size)
            pixels = (recolour(views) if recoloured else views).round().byte().permute(0, 2, 3, 1).cpu().numpy()
            latents.append(cached(f"{config.backbone} latents", pixels, encode))
        return torch.cat(latents).movedim(-1, 1)

    def _chunks(self, latents: Tensor) -> Iterator[Tensor]:
        return (chunk.to(self.device).float() for chunk in latents.split(CHUNK))

    def _features(self, latents: Tensor) -> Tensor:
        return torch.cat([self.backbone.features(chunk).half().cpu() for chunk in self._chunks(latents)])

    @torch.no_grad()
    def _localise(self) -> tuple[Landmarks, list[int]]:
        recipe, backbone, features = self.recipe, self.backbone, self._features(self.latents[0])
        prompts = choose_prompts(
            recipe, backbone, self.faces, lambda crops: self._features(self._encode(crops, Warp.none(len(crops))))
        )
        found = [candidates(backbone, chunk, prompts, recipe.self_attention) for chunk in self._chunks(self.latents[0])]
        count, by_cycles = recipe.model.landmarks, recipe.cycle_consistency
        landmarks, mirror, origins = survivors(features, torch.cat(found), count, by_cycles)
        if recipe.whitening:
            landmarks = whitened(features, landmarks, torch.cat([prompts[index].tokens for index in origins]))
        if recipe.model.kind == "dinov2":
            self.model.tokens[:count] = as_tokens(mean_features(features, landmarks))
        return landmarks, mirror

    @torch.no_grad()
    def _prepare(self, epoch: int) -> None:
        """Poses, rendered views and buckets. They follow from the landmarks and the epoch, as resuming needs."""
        if epoch == self.prepared:
            return
        self.prepared, landmarks = epoch, Landmarks(self.points.cpu(), self.weights.cpu())
        symmetry = self.mirror if min(self.mirror) >= 0 else None
        weights = landmarks.weights + 1e-6  # a landmark may have passed no cycle
        posed = Posed.estimate(landmarks.points, weights, symmetry, self.origin, self.depths)
        if self.model.pose:
            self.model.pose.shape.copy_(posed.shape)
        labels = zip(*(self._labels(view, landmarks, posed) for view in range(len(self.warps))), strict=True)
        self.real = Views(self.latents.flatten(0, 1), *map(torch.cat, labels))
        self._render(landmarks, posed, epoch)
        # However few views are rendered, they are drawn for their whole share.
        real, new = np.tile(self.faces.odds, len(self.warps)) / len(self.warps), len(self.rendered.points)
        self.odds = np.r_[(1 - self.recipe.rendered) * real, np.full(new, self.recipe.rendered / max(1, new))]
        yaws = to_angles(torch.cat([self.real.rotations, self.rendered.rotations]).numpy())[:, 0]
        self.buckets = np.array_split(yaws.argsort(kind="stable"), self.recipe.buckets if epoch else 1)

    def _as_in(self, view: int, landmarks: Landmarks) -> Landmarks:
        """In a mirrored view each is its partner, and counts for nothing if it has none."""
        if not _is_mirrored(view):
            return landmarks
        points, weights = landmarks
        return Landmarks(points[:, self.mirror], weights[:, self.mirror] * (torch.tensor(self.mirror) >= 0))

    def _labels(self, view: int, landmarks: Landmarks, posed: Posed) -> tuple[Tensor, ...]:
        """The rest of `Views`, for one view of every face."""
        warp, (points, weights) = self.warps[view], self._as_in(view, landmarks)
        in_plane = F.pad(F.normalize(warp.matrix, dim=-1), (0, 1, 0, 1))
        in_plane[:, 2, 2] = 1
        rotations = in_plane @ posed.rotations * torch.tensor([-1 if _is_mirrored(view) else 1, 1, 1])
        return warp.to_view(points), weights, rotations, posed.fit

    def _render(self, landmarks: Landmarks, posed: Posed, epoch: int) -> None:
        recipe, crops, rng = self.recipe, self.faces.crops, np.random.default_rng([self.recipe.seed, epoch])
        count = math.ceil(recipe.rendered * len(crops)) if epoch else 0
        parts, self.samples = [Views(*(part[:0] for part in self.real))], crops[:0]
        for chosen in torch.from_numpy(rng.choice(len(crops), count, p=posed.frontal())).split(CHUNK) if count else ():
            turns = random_turns(recipe, len(chosen), rng)
            new = new_views(crops, landmarks.points, posed, self.depths, turns, chosen, self.device)
            latents = self.backbone.encode(plain_views(new.crops, recipe.model.crop_size)).half().cpu()
            parts.append(Views(latents, new.points, landmarks.weights[chosen], new.rotations, posed.fit[chosen]))
            self.samples = torch.cat([self.samples, new.crops.cpu()])[:6]
        self.rendered = Views(*map(torch.cat, zip(*parts, strict=True)))

    def _locate(self, latents: Tensor) -> Landmarks:
        was_training = self.model.training
        found = [self.model.read(self.model.eval()(chunk)) for chunk in self._chunks(latents)]
        self.model.train(was_training)
        return Landmarks(*(torch.cat(values).cpu() for values in zip(*found, strict=True)))


def _is_mirrored(view: int) -> bool:
    return view % 2 == 1
