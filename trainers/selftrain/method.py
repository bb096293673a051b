"""The two stages, and the clustering between their rounds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from trainers.boxes import BoxedPhotos
from trainers.landmarks import best_distinct, mirror_partners, steadiness
from trainers.loop import Method, starting_network
from trainers.selftrain.clusters import (
    cluster,
    commonest,
    merged,
    middles,
    pooled,
    rejoined,
    settled,
    split,
    with_places,
    without_outliers,
)
from trainers.selftrain.losses import descriptor_loss, detector_loss
from trainers.selftrain.recipe import SelfTrainRecipe
from trainers.teachers.keypoints import Keypoints, SuperPoint, corners
from zoo.errors import InputError
from zoo.fitting.augment import (
    CONTEXT,
    OUT_OF_VIEW,
    Warp,
    mirrored_points,
    occlude,
    plain_views,
    recolour,
    typical_views,
)
from zoo.fitting.losses import matching_loss
from zoo.media.drawing import point_sheet
from zoo.models.selftrain import SelfTrain
from zoo.nn.matching import locate, maxima, with_mirror_image
from zoo.runtime.networks import store
from zoo.store.folders import StoredModel

LEAST_KEYPOINTS = 3  # on an average image
LEAST_SHARE = 0.05  # of the images, that a cluster must be found on to become a landmark
CONFIDENT = 0.2  # a heatmap's score
USUAL = 0.8  # a merged landmark is kept if it is found this often, relative to the commonest
SURE = 0.5  # and one that is good enough for a label
REVIEWS = (0.3, 0.5, 0.7)  # shares of stage 2, after which landmarks are merged or dropped
CHUNK = 64


class Batch(NamedTuple):
    views: Tensor  # (N, S, S, 3); in stage 1 the second half pairs up with the first
    points: Tensor  # (N, M, 2)


class SelfTrainMethod(Method):
    """Landmarks of one kind of object, discovered without a labelled point."""

    model: SelfTrain
    labels: Tensor  # (images, M, 2), each cluster's member on each image, or NaN
    alive: Tensor  # (M,), whether a cluster is a landmark
    mirror: Tensor  # (M,)

    def __init__(self, recipe: SelfTrainRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe = recipe
        self.device = device
        columns = max(recipe.clusters, recipe.landmarks + recipe.spares)
        self.model = starting_network(recipe, recipe.model.model_copy(update={"mirror": (-1,) * columns})).to(device)
        self.detector = nn.Sequential(
            nn.Conv2d(self.model.config.encoder.up[-1], 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 1, 1)
        ).to(device)
        nn.init.constant_(self.detector.get_parameter("2.bias"), -3)  # most cells hold no keypoint
        self.boxed = BoxedPhotos(recipe, data, device)
        self.crops, self.odds, self.names, _ = self.boxed.crops(self.model.config.crop_size)
        self.register_buffer("labels", torch.full((len(self.crops), columns, 2), torch.nan, device=device))
        self.register_buffer("alive", torch.zeros(columns, dtype=torch.bool, device=device))
        self.register_buffer("mirror", torch.full((columns,), -1, device=device))
        self.model.eval()
        start = without_outliers(self._enough(self.starting_keypoints()), recipe.outliers)
        self.relabel(with_places(start) if recipe.upright and not recipe.start_from else start, last=False)

    @torch.no_grad()
    def starting_keypoints(self) -> Keypoints:
        """SuperPoint's, or corners described by the starting network or, if that is random, by the teacher."""
        count = self.recipe.keypoints
        if self.recipe.superpoint:
            superpoint = SuperPoint(self.recipe.superpoint, self.device)
            return Keypoints.join([superpoint(crops, count) for crops in self.crops.split(8)])
        describe = (lambda crops: self._run(crops)[0]) if self.recipe.start_from else self.boxed.teacher.boxes_of
        return Keypoints.join([corners(crops, count, describe) for crops in self.crops.split(CHUNK)])

    def batch(self, rng: np.random.Generator) -> Batch:
        # In stage 2 a mirror image teaches only the landmarks that have partners.
        taught = 1 if self._in_stage_one else float((self.mirror[self.alive] >= 0).float().mean())
        recipe, mirrored = self.recipe, rng.random() < taught / 2
        chosen = torch.from_numpy(rng.choice(len(self.crops), recipe.batch_size // 2 * 2, p=self.odds))
        if self._in_stage_one:
            first, second = chosen.chunk(2)
            warming = recipe.warm_up > 0 and self.step < recipe.round_ends[0]
            second.copy_(torch.where(torch.rand(len(first)) < (1 if warming else 0.5), first, second))
        points = self.labels[chosen].nan_to_num(OUT_OF_VIEW)
        if mirrored and not self._in_stage_one:
            points = mirrored_points(points, self.mirror.tolist())
        warp = Warp.random(len(chosen), 0.4, mirrored, self.device, upright=recipe.upright)
        views = occlude(recolour(warp.render(self.crops[chosen].to(self.device), CONTEXT, self._size)), 0.15)
        return Batch(views.permute(0, 2, 3, 1).contiguous(), warp.to_view(points))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        embedding, features = self.model(batch.views)
        if self._in_stage_one:
            return {
                "detector": detector_loss(self.detector(features)[:, 0].float(), batch.points),
                "descriptor": descriptor_loss(embedding, batch.points),
            }
        points = batch.points[:, self.alive]
        return {"heatmaps": matching_loss(self.model.looks[None, self.alive], embedding, points, points.new_ones(1))}

    @torch.no_grad()
    def stepped(self) -> None:
        done, ends = self.step + 1, self.recipe.round_ends
        self.eval()
        if done in ends:
            keypoints, trained = self.detect()
            self.relabel(self._enough(keypoints), done == ends[-1], trained)
        elif done in [round(ends[-1] + (self.recipe.steps - ends[-1]) * share) for share in REVIEWS]:
            if self.recipe.landmarks:
                self._drop_spares()
            else:
                self._merge()
            self._pair()
            if self.recipe.self_labelling:
                self._label_from_heatmaps()
        self.train()

    def peaks(self, features: Tensor, least: float) -> Tensor:
        """The detector's points (N, P, 2) in the encoder's `features`."""
        return maxima(self.detector(features)[:, 0].sigmoid(), self.recipe.keypoints, least)

    def detect(self) -> tuple[Keypoints, Keypoints]:
        """The detector's points, with the last round's where it finds none; and that round's, as they look now."""
        recipe, found, members = self.recipe, [], []
        for crops, old in zip(self.crops.split(CHUNK), self.labels.split(CHUNK), strict=True):
            embedding, features = self._run(crops)
            points = pooled(self.peaks(features, recipe.threshold), old, recipe.keypoints, recipe.spacing)
            found.append(Keypoints.at(points, embedding))
            members.append(Keypoints.at(old, embedding))
        return Keypoints.join(found), Keypoints.join(members)

    @torch.no_grad()
    def relabel(self, keypoints: Keypoints, last: bool, trained: Keypoints | None = None) -> None:
        """New pseudo-labels. The landmarks that they give make a usable model after any round.

        They go on from the points that the round has `trained`: chosen anew, they would be other points each time.
        """
        recipe, count = self.recipe, self.recipe.landmarks + self.recipe.spares
        if trained is None:
            landmarks = commonest(keypoints, count) if recipe.landmarks else cluster(keypoints, recipe.clusters)
        else:
            landmarks = settled(keypoints, middles(rejoined(trained, count) if recipe.splits_landmarks else trained))
        finer = recipe.splits_landmarks and not last
        labels = split(landmarks.members, recipe.clusters) if finer else landmarks.members.points
        self.labels.fill_(torch.nan)[:, : labels.shape[1]] = labels
        count = len(landmarks.centres)
        self.alive.fill_(False)[:count] = bool(recipe.landmarks) | (
            landmarks.members.present.float().mean(0) >= LEAST_SHARE
        )
        if landmarks.centres.shape[1] == self.model.config.channels:
            self.model.looks[:count] = F.normalize(landmarks.centres)
        if last:
            self._pair()

    def picture(self) -> Image.Image:
        """The pseudo-labels in stage 1, and the landmarks in stage 2."""
        crops = self.crops[:: -(-len(self.crops) // 18)]
        if self._in_stage_one:
            points = self.labels[:: -(-len(self.crops) // 18)]
        else:
            points = self._locate(crops)[0][:, self.alive.cpu()]
        return point_sheet(crops.numpy(), points.cpu().numpy() / CONTEXT)

    def finish(self) -> StoredModel:
        if self.recipe.landmarks:
            kept = self._steadiest()
        else:
            kept = self.alive.nonzero()[:, 0].tolist()
            seen = self._confident(self.crops[self._some])[:, kept, 0].isfinite().sum(0)
            kept = [index for index, count in zip(kept, seen, strict=True) if count >= USUAL * seen.max()]
        mirror = tuple(kept.index(partner) if partner in kept else -1 for partner in self.mirror[kept].tolist())
        least_score = 0 if self.recipe.landmarks else CONFIDENT
        model = SelfTrain(self.model.config.model_copy(update={"mirror": mirror, "least_score": least_score}))
        model.adopt(self.model)
        model.looks.data = self.model.looks.data[kept].cpu()
        return store(model.eval(), typical_views(self.crops, model.config.crop_size))

    @property
    def _in_stage_one(self) -> bool:
        return self.step < self.recipe.round_ends[-1]

    @property
    def _some(self) -> slice:
        """Enough images for statistics."""
        return slice(None, None, -(-len(self.crops) // 400))

    @property
    def _size(self) -> int:
        return self.model.config.crop_size

    def _run(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        return self.model(plain_views(crops, self._size).to(self.device))

    @torch.no_grad()
    def _locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The heatmaps' points (N, M, 2) and scores (N, M), on the CPU."""
        found = [locate(self.model.logits(self._run(chunk)[0])) for chunk in crops.split(CHUNK)]
        points, scores = (torch.cat(values).cpu() for values in zip(*found, strict=True))
        return points, scores

    def _enough(self, keypoints: Keypoints) -> Keypoints:
        total = int(keypoints.present.sum())
        needed = 4 * max(self.recipe.clusters, 2 * self.recipe.landmarks)
        if total < LEAST_KEYPOINTS * len(self.crops):
            raise InputError(
                f"found {total / len(self.crops):.1f} keypoints on an average image, and {LEAST_KEYPOINTS} are needed. "
                + (
                    "Raise steps, or lower rounds or threshold"
                    if self.step
                    else "Use sharper images, with boxes tight on the object"
                )
            )
        if total < needed:
            raise InputError(
                f"{total} keypoints are too few for the clusters; add images, or lower clusters and landmarks"
            )
        return keypoints

    def _confident(self, crops: Tensor) -> Tensor:
        """The landmarks (N, M, 2), NaN where unsure."""
        points, scores = self._locate(crops)
        return points.masked_fill(((scores < CONFIDENT) | ~self.alive.cpu())[..., None], torch.nan)

    def _pair(self) -> None:
        crops = self.crops[self._some]
        self.mirror.copy_(torch.tensor(mirror_partners(self._confident(crops), self._confident(crops.flip(2)))))

    def _steadiest(self) -> list[int]:
        """The columns of the recipe's number of landmarks."""
        columns = self.alive.cpu().nonzero()[:, 0]
        points = self._locate(self.crops[self._some])[0][:, columns]
        return columns[best_distinct(points, steadiness(points), self.recipe.landmarks)].tolist()

    def _drop_spares(self) -> None:
        """Early, so that the network spends the rest of the run on the landmarks that stay."""
        kept = self._steadiest()
        self.alive.fill_(False)[kept] = True

    def _label_from_heatmaps(self) -> None:
        """Clustering leaves the harder images without labels; the heatmaps, with the mirror image's, reach them."""
        for crops, labels in zip(self.crops.split(CHUNK), self.labels.split(CHUNK), strict=True):
            logits = self.model.logits(self._run(torch.cat([crops, crops.flip(2)]))[0])
            points, scores = locate(with_mirror_image(logits, self.mirror))
            labels.copy_(points.where(scores[..., None] > SURE, labels))

    def _merge(self) -> None:
        points = self._confident(self.crops[self._some])
        for index, owner in enumerate(merged(points, self.labels[..., 0].isfinite().sum(0).cpu()).tolist()):
            if owner != index:
                self.labels[:, owner] = self.labels[:, owner].where(
                    self.labels[:, owner].isfinite(), self.labels[:, index]
                )
                self.alive[index] = False
