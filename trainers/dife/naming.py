"""What is read off the finished embedding: named points, the face's shape, parts and colours.

Labels enter only here, and nothing here changes the embedding.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from torch import Tensor

from trainers.augment import Warp, recolour
from trainers.data import photos
from trainers.dife.faces import CONTEXT, context_crop, plain_views
from trainers.dife.losses import matching_loss
from trainers.recipe import Source
from zoo.errors import InputError
from zoo.geometry import to_crop
from zoo.matching import SHARPNESS, locate, sample
from zoo.models.dife import Dife
from zoo.models.named_points import MODES
from zoo.registry import DEFAULT_MODEL, SHIPPED, from_pretrained
from zoo.shapes import ShapePrior, Similarity

MAX_EXAMPLES = 20  # labelled faces per species
VIEWS = 6  # of each example
STEPS = 120


class Examples(NamedTuple):
    names: list[str]
    crops: Tensor  # uint8 (N, S, S, 3), with context
    points: Tensor  # (N, K, 2) in crop coordinates, NaN where not labelled


def labelled_examples(sources: Iterable[Source], root: Path | None, crop_size: int) -> Examples:
    """At most `MAX_EXAMPLES` faces of each species, with the points in their `anchors`."""
    chosen, counts = [], Counter[str]()
    for source in sources:
        for photo in photos(source, root):
            if counts[source.species] == MAX_EXAMPLES:
                break
            if not (photo.labels.box and photo.labels.names):
                raise InputError(f"{source.path}: each naming face needs a box and anchors in metadata.jsonl")
            counts[source.species] += 1
            chosen.append(photo)
    names = list(dict.fromkeys(name for photo in chosen for name in photo.labels.names))
    crops = np.stack([context_crop(photo, crop_size) for photo in chosen])
    points = np.stack([to_crop(photo.labels.named(names), photo.box) for photo in chosen])
    return Examples(names, torch.from_numpy(crops), torch.from_numpy(points).float())


def borrowed_examples(crops: Tensor) -> Examples:
    """For data without labels: the default model's points on those of `crops` that it is surest of."""
    model = from_pretrained(SHIPPED / DEFAULT_MODEL, device="cpu")
    with torch.no_grad():
        points, scores = model.locate(plain_views(crops, model.config.crop_size))
    surest = scores.mean(1).argsort(descending=True)[: 3 * MAX_EXAMPLES]
    return Examples(model.names, crops[surest], points[surest])


def name_points(trained: Dife, examples: Examples, crops: Tensor, queries: Tensor) -> Dife:
    """`trained`'s embedding in a finished model. `queries` (N, Q, 2) lie on the heads in the unlabelled `crops`."""
    model = Dife(trained.config.model_copy(update={"names": tuple(examples.names)})).eval().requires_grad_(False)
    model.encoder.load_state_dict(trained.encoder.state_dict())
    model.projection.load_state_dict(trained.projection.state_dict())
    embedding, features = _run(model, plain_views(crops, model.config.crop_size))
    vectors = F.normalize(sample(embedding, queries), dim=-1).flatten(0, 1)

    looks, model.points.corrections = _fit_looks(model, examples)
    model.points.looks = torch.cat([looks, _clusters(vectors, model.config.supports)])
    model.points.mean_shape, model.points.shape_modes = _fit_shape(*locate(model.points.logits(embedding, features)))
    model.part_centres = _clusters(vectors, model.config.parts)
    variances, axes = torch.linalg.eigh(vectors.T.cov())
    model.palette = (axes / variances.clamp(min=1e-6).sqrt())[:, -3:].contiguous()
    return model


def mirror_order(names: list[str]) -> list[int]:
    """For each name, the index of the point that takes its place in a mirror image."""
    other = {"left": "right", "right": "left"}
    lower = [name.lower() for name in names]
    swapped = [re.sub("left|right", lambda side: other[side[0]], name) for name in lower]
    return [lower.index(name) if name in lower else index for index, name in enumerate(swapped)]


def _run(model: Dife, views: Tensor) -> tuple[Tensor, Tensor]:
    embeddings, features = zip(*map(model, views.split(32)), strict=True)
    return torch.cat(embeddings), torch.cat(features)


def _clusters(vectors: Tensor, count: int) -> Tensor:
    return F.normalize(torch.from_numpy(KMeans(count, n_init=3, random_state=0).fit(vectors.numpy()).cluster_centers_))


def _fit_looks(model: Dife, examples: Examples) -> tuple[Tensor, Tensor]:
    """A linear detector for each name: its look (K, C) in the embedding, and a correction (K, F) from the features."""
    order, views, targets = mirror_order(examples.names), [], []
    # Names such as "eye_l" do not say what a mirror does to them, so those examples are never mirrored.
    for mirrored in [False, order != sorted(order)] * (VIEWS // 2):
        warp = Warp.random(len(examples.crops), 0.5, mirrored, torch.device("cpu"))
        views.append(recolour(warp.render(examples.crops, CONTEXT, model.config.crop_size)).permute(0, 2, 3, 1))
        # Unlabelled points go far out of view, where the loss leaves them out.
        targets.append(warp.to_view((examples.points[:, order] if mirrored else examples.points).nan_to_num(99)))
    embedding, features = _run(model, torch.cat(views))
    points, scale = torch.cat(targets), features.norm(dim=1).mean()
    seen = (points.abs().amax(-1, keepdim=True) < 1).float()
    start = F.pad(F.normalize((seen * sample(embedding, points)).sum(0)), (0, features.shape[1]))
    maps, change = torch.cat([embedding, features / scale], 1), torch.zeros_like(start, requires_grad=True)
    optimizer = torch.optim.Adam([change], lr=0.01)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = matching_loss((start + change).expand(len(maps), -1, -1), maps, points, seen[..., 0])
        (loss + 0.02 * change.square().sum(1).mean()).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
    looks, corrections = (start + change.detach()).split([embedding.shape[1], features.shape[1]], 1)
    return looks, SHARPNESS * corrections / scale


def _fit_shape(points: Tensor, scores: Tensor) -> ShapePrior:
    """From the model's own `points` (N, K, 2) on the half of the unlabelled faces with the best `scores` (N, K)."""
    surest = scores.mean(1) >= scores.mean(1).median()
    points, scores = points[surest], scores[surest]
    aligned = Similarity.between(points.median(0).values, points, scores.square()).undo(points)
    return ShapePrior.learn(aligned, MODES, smoothness=0.3)
