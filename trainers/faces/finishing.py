"""What is read off the trained decoders: which points each kind was taught, parts and colours, and the threshold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from trainers.faces.features import with_progress
from trainers.faces.labels import Photo
from trainers.faces.plans import View
from trainers.faces.targets import HeadTargets
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Spotter
from zoo.evaluation.photos import MIN_OVERLAP
from zoo.faces import KINDS
from zoo.geometry.boxes import iou, sides
from zoo.media.exposure import brightened
from zoo.models.faces_scheme import MIRRORED
from zoo.nn.matching import grid
from zoo.pipeline.spotting import SpottingPipeline
from zoo.registry import assemble
from zoo.runtime.engines import Placement
from zoo.store.folders import StoredModel
from zoo.visibility import VISIBLE

THRESHOLDS = np.arange(30, 81, 2.5) / 100
TOLERANCE = 0.005
STRAY = 0.5  # of a box beside true heads, which is often a head too
DISTANT = 26  # pixels across a head that is only just searched for
ON_HEAD = 0.25  # from a labelled point, in a view's coordinates


def taught_points(views: Sequence[View]) -> Tensor:
    """(kinds, K): 1 where a head of that kind showed the point, or its partner in a mirror."""
    taught = np.zeros((len(KINDS), len(MIRRORED)), bool)
    for head in filter(None, (view.head for view in views)):
        taught[KINDS.index(head.kind)] |= np.isfinite(head.points[:, 0])
    return torch.from_numpy(taught | taught[:, MIRRORED]).float()


def head_cells(embedding: Tensor, points: Tensor, scores: Tensor, targets: HeadTargets) -> tuple[Tensor, Tensor]:
    """Of `embedding` (N, H, W, C): cells (M, C) that are near a point or outside the box, and which are the former."""
    places = grid(embedding.shape[1], embedding.device)
    gaps = torch.cdist(places[None], points[:, :-1]).masked_fill(scores[:, None] < VISIBLE, torch.inf).amin(-1)
    reach = (places - targets.points[:, -2, None]).norm(dim=-1) / targets.log_side.exp()[:, None]
    on_head = (gaps < ON_HEAD) | (reach < 0.45)
    known = on_head | (reach > 1.05)
    return embedding.flatten(1, 2)[known].cpu(), on_head[known].cpu()


def with_threshold(stored: StoredModel, held_back: Sequence[Photo], placement: Placement) -> StoredModel:
    threshold = choose_threshold(cast(SpottingPipeline, assemble(stored, placement)).spotter, held_back)
    return replace(stored, config=stored.config.model_copy(update={"threshold": threshold}))


def choose_threshold(spotter: Spotter, held_back: Sequence[Photo]) -> float:
    """The middle of those that nearly minimise the share of heads lost plus that of the photos with a false one.

    Unseen species and unseen objects both score nearer to it than these do. Few of these heads are small, so every
    third is also seen as from afar.
    """
    held_back = [*held_back, *(_from_afar(photo) for photo in held_back[::3] if photo.heads)]

    def sightings(photo: Photo) -> list[Sighting]:
        return spotter._replace(threshold=THRESHOLDS[0])(brightened(photo.image()))

    heads, alarms, strays = list[float](), list[float](), list[float]()
    for photo, found in zip(held_back, with_progress(sightings, held_back, "Threshold"), strict=True):
        boxes, scores = np.reshape([head.box for head in photo.heads], (-1, 4)), np.array([one.score for one in found])
        true = iou(np.reshape([one.box for one in found], (-1, 4)), boxes).max(1, initial=0) >= MIN_OVERLAP
        heads.extend(scores[true])
        if photo.complete:
            (strays if photo.heads else alarms).append(scores[~true].max(initial=0))

    def share_over(scores: list[float]) -> np.ndarray:
        return np.greater_equal.outer(scores, THRESHOLDS).sum(0) / max(1, len(scores))

    costs = share_over(alarms) + STRAY * share_over(strays) - share_over(heads)
    return round(float(np.median(THRESHOLDS[costs <= costs.min() + TOLERANCE])), 3)


def _from_afar(photo: Photo) -> Photo:
    """As blurred as if its first head were `DISTANT`."""
    small = photo.reduced(min(1, DISTANT / float(sides(photo.heads[0].box)))).image()
    return photo._replace(kept=small.resize(photo.size, Image.Resampling.BILINEAR))
