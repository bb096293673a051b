"""The main loop (Tourani et al., Algorithm 1): tokens first, then epochs of landmarks, poses and rendered views."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from trainers.boxes import BoxedPhotos
from trainers.loop import Method
from trainers.posing import Posed, depth_maps, named_faces, new_views, random_turns
from trainers.recipe import Recipe
from trainers.sgll.localisation import CHUNK, Landmarks, candidates, survivors
from trainers.sgll.prompts import as_tokens, choose_prompts
from trainers.sgll.recipe import SgllRecipe
from trainers.teachers.cache import cached
from zoo.backbones.attention import load_backbone
from zoo.fitting.augment import CONTEXT, Warp, plain_views, recolour
from zoo.fitting.losses import in_view, weighted_mean
from zoo.geometry.rotations import to_angles
from zoo.media.drawing import point_sheet
from zoo.models.sgll import Sgll
from zoo.nn.matching import favour, peaks, sample
from zoo.nn.shapes import ShapePrior

SPREAD = 0.075  # of the Gaussian that a token's attention should be, in crop coordinates
PLACE = 20  # the weight of the distance from its peak to the landmark
TOKEN_RATE = 10  # times the adapter's


class Views(NamedTuple):
    latents: Tensor  # (M, Z, h, w)
    points: Tensor  # (M, K, 2)
    weights: Tensor  # (M, K)


class SgllMethod(Method):
    """Landmarks of one species, as learned tokens that attend into a frozen backbone."""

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
        self.warps = [
            Warp.none(count),
            *(Warp.random(count, 0.5, False, torch.device("cpu")) for _ in range(recipe.views)),
        ]
        self.latents = torch.stack(
            [self._encode(self.faces.crops, warp, index > 0) for index, warp in enumerate(self.warps)]
        )
        sizes = (self.backbone.token_width, self.backbone.latent_width, self.latents.shape[-1])
        self.model = Sgll(config.model_copy(update={"sizes": sizes})).to(device)
        for name, values in self._localise()._asdict().items():
            self.register_buffer(name, values.to(device))
        self._learn_shape()
        self.prepared = -1  # the epoch that `rendered` and `buckets` are for

    def optimizer(self, recipe: Recipe) -> torch.optim.Optimizer:
        groups = [
            {"params": [self.model.tokens], "rate": TOKEN_RATE},
            {"params": list(self.model.adapter.parameters())},
        ]
        return torch.optim.AdamW(groups, recipe.learning_rate, weight_decay=recipe.weight_decay)  # type: ignore[arg-type]

    def batch(self, rng: np.random.Generator) -> Views:
        self._prepare(self.recipe.epoch(self.step))
        sizes = np.array([len(bucket) for bucket in self.buckets])
        chosen = torch.from_numpy(
            rng.choice(self.buckets[rng.choice(len(sizes), p=sizes / sizes.sum())], self.recipe.batch_size)
        )
        real = chosen[chosen < len(self.real.points)]
        new = chosen[chosen >= len(self.real.points)] - len(self.real.points)
        parts = zip(self.real, self.rendered, strict=True)
        return Views(*(torch.cat([first[real], second[new]]).to(self.device).float() for first, second in parts))

    def forward(self, batch: Views) -> dict[str, Tensor]:
        logits = self.model(batch.latents, adapted=self.recipe.epoch(self.step) > 0)
        weights = batch.weights * in_view(batch.points)
        wanted = favour(torch.zeros_like(logits), batch.points, SPREAD).flatten(2).softmax(-1)
        misses = (peaks(logits, 2, favour(torch.zeros_like(logits), batch.points, 1))[0] - batch.points).norm(dim=-1)
        return {
            "attention": weighted_mean(-(wanted * logits.flatten(2).log_softmax(-1)).sum(-1), weights),
            "place": PLACE * weighted_mean(misses, weights),
        }

    @torch.no_grad()
    def stepped(self) -> None:
        """After an epoch, the landmarks become the model's own. They count as far as its views of a face agree."""
        if self.recipe.epoch(self.step + 1) == self.recipe.epoch(self.step):
            return
        found = [self._locate(latents) for latents in self.latents]
        points = torch.stack([warp.to_source(view.points) for warp, view in zip(self.warps, found, strict=True)])
        weights = torch.stack([view.weights * in_view(1.05 * view.points) + 1e-6 for view in found])[..., None]
        middle = points.median(0).values
        weights = weights / (1 + (points - middle).square().sum(-1, keepdim=True) / 0.06**2)
        self.points.copy_((points * weights).sum(0) / weights.sum(0))
        self.weights.copy_(weights.mean(0)[..., 0])
        self._learn_shape()

    def picture(self) -> Image.Image:
        """The model's landmarks, on photos and then on rendered views."""
        crops = torch.cat([self.faces.crops[:12], self.samples])
        points = self._locate(torch.cat([self.latents[0, :12], self.rendered.latents[: len(self.samples)]])).points
        return point_sheet(crops.numpy(), points.numpy() / CONTEXT)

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
            views = Warp(*(part[chunk] for part in warp)).render(crops[chunk], CONTEXT, config.crop_size)
            pixels = (recolour(views) if recoloured else views).round().byte().permute(0, 2, 3, 1).numpy()
            latents += [cached(f"{config.backbone} latents", view, encode) for view in pixels]
        return torch.stack(latents).movedim(-1, 1)

    def _chunks(self, latents: Tensor) -> Iterator[Tensor]:
        return (chunk.to(self.device).float() for chunk in latents.split(CHUNK))

    def _features(self, latents: Tensor) -> Tensor:
        return torch.cat([self.backbone.features(chunk).half().cpu() for chunk in self._chunks(latents)])

    @torch.no_grad()
    def _localise(self) -> Landmarks:
        recipe, backbone, features = self.recipe, self.backbone, self._features(self.latents[0])
        prompts = choose_prompts(
            recipe, backbone, self.faces, lambda crops: self._features(self._encode(crops, Warp.none(len(crops))))
        )
        found = [candidates(backbone, chunk, prompts, recipe.self_attention) for chunk in self._chunks(self.latents[0])]
        points, weights = survivors(features, torch.cat(found).cpu(), recipe.model.landmarks, recipe.cycle_consistency)
        if recipe.model.kind == "dinov2":  # each token starts as its landmark's mean feature
            descriptors = torch.cat(
                [sample(face[None].float(), at[None]) for face, at in zip(features, points, strict=True)]
            )
            self.model.tokens[: recipe.model.landmarks] = as_tokens((descriptors * weights[..., None]).sum(0))
        return Landmarks(points, weights)

    @torch.no_grad()
    def _prepare(self, epoch: int) -> None:
        """Poses, rendered views and buckets. They follow from the landmarks and the epoch, as resuming needs."""
        if epoch == self.prepared:
            return
        recipe, points, weights, self.prepared = self.recipe, self.points.cpu(), self.weights.cpu(), epoch
        self.real = Views(
            self.latents.flatten(0, 1),
            torch.cat([warp.to_view(points) for warp in self.warps]),
            weights.repeat(len(self.warps), 1),
        )
        self.rendered = Views(*(part[:0] for part in self.real))
        self.samples = self.faces.crops[:0]
        yaws = np.zeros(len(self.real.points))
        if epoch:
            posed = Posed.estimate(points, weights, None, self.origin, self.depths)
            rng = np.random.default_rng([recipe.seed, epoch])
            yaws, count = np.tile(posed.yaws, len(self.warps)), round(recipe.rendered * len(points))
            for chosen in (
                torch.from_numpy(rng.choice(len(points), count, p=posed.frontal())).split(CHUNK) if count else ()
            ):
                new = new_views(
                    self.faces.crops, points, posed, self.depths, random_turns(recipe, len(chosen), rng), chosen
                )
                latents = self.backbone.encode(plain_views(new.crops, recipe.model.crop_size)).half().cpu()
                self.rendered = Views(
                    *map(torch.cat, zip(self.rendered, (latents, new.points, weights[chosen]), strict=True))
                )
                self.samples = torch.cat([self.samples, new.crops])[:6]
                yaws = np.r_[yaws, to_angles(new.rotations.numpy())[:, 0]]
        self.buckets = np.array_split(yaws.argsort(kind="stable"), recipe.buckets if epoch else 1)

    def _locate(self, latents: Tensor) -> Landmarks:
        was_training = self.model.training
        found = [self.model.eval().read(chunk) for chunk in self._chunks(latents)]
        self.model.train(was_training)
        return Landmarks(*(torch.cat(values).cpu() for values in zip(*found, strict=True)))
