"""What is read off the trained decoders: which points each kind was taught, parts and colours, and the threshold."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from trainers.faces.features import with_progress
from trainers.faces.labels import Photo
from trainers.faces.plans import View
from trainers.faces.targets import HeadTargets
from zoo.detection.spotter import Spotter
from zoo.evaluation.photos import MIN_OVERLAP
from zoo.faces import KINDS
from zoo.geometry.boxes import iou, sides
from zoo.media.exposure import brightened
from zoo.models.faces_scheme import MIRRORED
from zoo.nn.matching import grid
from zoo.visibility import VISIBLE

THRESHOLDS = np.arange(30, 81, 2.5) / 100
TOLERANCE = 0.005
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


def choose_threshold(spotter: Spotter, held_back: Sequence[Photo]) -> float:
    """The lowest that minimises the share of heads lost plus that of the photos without a head that give one.

    Within a tolerance, since species that the model has not seen score less than these heads do. Few of them are
    small, so every third is also seen as from afar.
    """
    held_back = [*held_back, *(_from_afar(photo) for photo in held_back[::3] if photo.heads)]

    def scores(photo: Photo) -> list[float]:
        found = spotter._replace(threshold=THRESHOLDS[0])(brightened(photo.image()))
        if not photo.heads:
            return [max((one.score for one in found), default=0)]
        boxes = np.array([head.box for head in photo.heads])
        return [one.score for one in found if iou(one.box[None], boxes).max() >= MIN_OVERLAP]

    heads, alarms = list[float](), list[float]()
    for photo, values in zip(held_back, with_progress(scores, held_back, "Threshold"), strict=True):
        (heads if photo.heads else alarms).extend(values)
    lost, raised = np.less.outer(heads, THRESHOLDS), np.greater_equal.outer(alarms, THRESHOLDS)
    costs = lost.sum(0) / max(1, len(heads)) + raised.sum(0) / max(1, len(alarms))
    return float(THRESHOLDS[np.argmax(costs <= costs.min() + TOLERANCE)])


def _from_afar(photo: Photo) -> Photo:
    """As blurred as if its first head were `DISTANT`."""
    small = photo.reduced(min(1, DISTANT / sides(photo.heads[0].box))).image()
    return photo._replace(kept=small.resize(photo.size, Image.Resampling.BILINEAR))
