"""From keypoints to pseudo-labels: outlier removal, clustering, one-to-one assignment and merging."""

from typing import NamedTuple

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from trainers.clustering import k_means
from trainers.teachers.keypoints import Keypoints

NEIGHBOURS = 100
MAX_REFERENCES = 8_000  # among which a descriptor's neighbours are sought
COLLISION = 0.09  # in crop coordinates; points that close are one point
MERGE_SHARE = 0.7
DISTINCT = 0.55  # between the descriptors of two landmarks
PLACE = 1.2  # the weight of a point's place, beside its unit descriptor


class Clustering(NamedTuple):
    centres: Tensor  # (M, C)
    members: Keypoints  # (N, M, ...): each image's member of each cluster, if it has one


def without_outliers(keypoints: Keypoints, share: float) -> Keypoints:
    """Drops the `share` whose descriptors are furthest from their nearest neighbours, by the median."""
    descriptors = keypoints.descriptors[keypoints.present]
    references = descriptors[torch.randperm(len(descriptors))[:MAX_REFERENCES]]
    middle = max(1, min(NEIGHBOURS, len(keypoints.points) // 2, len(references)) // 2)
    closeness = torch.cat([(part @ references.T).topk(middle).values[:, -1] for part in descriptors.split(2048)])
    keep = keypoints.present.clone()
    keep[keypoints.present] = closeness >= closeness.quantile(share)
    return keypoints.only(keep)


def with_places(keypoints: Keypoints) -> Keypoints:
    """Described also by where they are in the box: a generic descriptor is the same for the left eye and the right."""
    return keypoints._replace(descriptors=torch.cat([keypoints.descriptors, PLACE * keypoints.points.nan_to_num()], -1))


def pooled(new: Tensor, old: Tensor, count: int, spacing: float) -> Tensor:
    """(N, count, 2): the `new` points (N, P, 2), then those `old` ones (N, Q, 2) that are within `spacing` of none."""
    collides = ((old[:, :, None] - new[:, None]).norm(dim=-1) < spacing).any(2, keepdim=True)
    points = torch.cat([new, old.masked_fill(collides, torch.nan)], 1)
    return points.take_along_dim(points[..., :1].isnan().argsort(dim=1, stable=True), 1)[:, :count]


def assign(keypoints: Keypoints, centres: Tensor) -> Clustering:
    """Each cluster gets at most one point of an image, and keeps it unless it is unusually far from the centre."""
    costs = torch.cdist(keypoints.descriptors, centres[None]).square()
    # A point that no cluster is near for must not push another out of its place, so far costs all count alike.
    limit = max(DISTINCT**2, 2 * float(costs.amin(2)[keypoints.present].median()))
    choice = torch.full((len(costs), len(centres)), -1)
    for image, (cost, present) in enumerate(
        zip(costs.clamp(max=limit).numpy(), keypoints.present.numpy(), strict=True)
    ):
        points, clusters = linear_sum_assignment(cost[present])
        choice[image, clusters] = torch.from_numpy(present.nonzero()[0][points])
    picks = choice.clamp(min=0)
    cost = costs.gather(1, picks[:, None])[:, 0]
    cost = cost.masked_fill((choice < 0) | (cost > limit), torch.nan)
    mean = cost.nanmean(0)
    typical = cost <= mean + (cost - mean).square().nanmean(0).sqrt() + 1e-6
    return Clustering(
        centres, Keypoints(*(part.take_along_dim(picks[..., None], 1) for part in keypoints)).only(typical)
    )


def cluster(keypoints: Keypoints, count: int) -> Clustering:
    return assign(keypoints, k_means(keypoints.descriptors[keypoints.present], count))


def commonest(keypoints: Keypoints, count: int) -> Clustering:
    """`count` distinct clusters, chosen from twice as many for their size: k-means would split the densest ones."""
    descriptors = keypoints.descriptors[keypoints.present]
    centres = k_means(descriptors, 2 * count)
    sizes = torch.cdist(descriptors, centres).argmin(1).bincount(minlength=len(centres))
    gaps, chosen = torch.cdist(centres, centres), [int(sizes.argmax())]
    while len(chosen) < count:
        apart = gaps[chosen].amin(0)
        chosen.append(int(torch.where(apart > DISTINCT, DISTINCT + sizes, apart).argmax()))
    return settled(keypoints, centres[chosen])  # each moves to the middle of what it was split from


def settled(keypoints: Keypoints, centres: Tensor) -> Clustering:
    """The clusters that grow from `centres` (M, C), in their order."""
    for _ in range(3):
        members = assign(keypoints, centres).members
        centres = centres.lerp(middles(members), members.present.any(0)[:, None].float())
    return assign(keypoints, centres)


def middles(members: Keypoints) -> Tensor:
    """The mean descriptor (M, C) of each cluster's `members` (N, M, ...)."""
    return (members.descriptors * members.present[..., None]).sum(0) / members.present.sum(0).clamp(min=1)[:, None]


def split(landmarks: Keypoints, count: int) -> Tensor:
    """The points of `landmarks` (N, K, ...), as those (N, count, 2) of finer clusters, a landmark's side by side.

    Clustered all together, two landmarks that still look alike would become one.
    """
    points = torch.full((len(landmarks.points), count, 2), torch.nan)
    for index, share in enumerate(points.tensor_split(landmarks.points.shape[1], 1)):
        present = landmarks.present[:, index]
        descriptors, parts = landmarks.descriptors[present, index], share.shape[1]
        centres = k_means(descriptors, parts) if len(descriptors) > parts else landmarks.descriptors[:1, index]
        share[present, torch.cdist(descriptors, centres).argmin(1)] = landmarks.points[present, index]
    return points


def rejoined(members: Keypoints, count: int) -> Keypoints:
    """The `count` landmarks (N, count, ...) that were `split` into clusters with `members` (N, M, ...)."""
    shares = torch.arange(members.points.shape[1]).tensor_split(count)
    columns = torch.stack([share[members.present[:, share].byte().argmax(1)] for share in shares], 1)
    return Keypoints(*(part.take_along_dim(columns[..., None], 1) for part in members))


def merged(points: Tensor, sizes: Tensor) -> Tensor:
    """The landmark (M,) that each joins, itself if none. `points` (N, M, 2) are NaN where unsure; `sizes` is (M,)."""
    together = ((points[:, :, None] - points[:, None]).norm(dim=-1) < COLLISION).sum(0)
    seen = points[..., 0].isfinite().sum(0)
    same = together > MERGE_SHARE * torch.minimum(seen[:, None], seen)
    owner, survivors = torch.arange(len(sizes)), list[int]()
    for index in sizes.argsort(descending=True, stable=True).tolist():
        owner[index] = next((larger for larger in survivors if same[index, larger]), index)
        if owner[index] == index:
            survivors.append(index)
    return owner
