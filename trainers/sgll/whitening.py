"""Landmarks placed by what tells them from the cells around them.

A plain dot product leads to what stands out nearby: a mouth's corner slides onto the lips, and misses a smile.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.sgll.localisation import CHUNK, Landmarks
from zoo.nn.matching import favour, locate, sample, similarity

APART = 1 / 12  # of the box, between the cells that are contrasted
FACES = 120  # on which they are
RIDGE = 0.3  # relative to the mean variance
PEAK = 10  # a landmark's usual logit
REACH = 0.12  # how far a landmark typically moves, in crop coordinates
ROUNDS = 3  # more drift back onto the lips


def whitened(features: Tensor, landmarks: Landmarks, prompts: Tensor) -> Landmarks:
    """`landmarks`, found again in their faces' `features` (N, C, H, W), starting from each one's prompt (K, C)."""
    precision, usual = _precision(features[:: -(-len(features) // FACES)].float()), mean_features(features, landmarks)

    def placed(descriptors: Tensor) -> Landmarks:
        tokens = descriptors @ precision
        tokens = PEAK * tokens / (tokens * usual).sum(1, keepdim=True).abs().clamp(min=1e-6)
        logits = torch.cat([similarity(tokens[None], faces.float()) for faces in features.split(CHUNK)])
        return landmarks._replace(points=locate(logits, favour(logits, landmarks.points, REACH))[0])

    found = placed(prompts)
    for _ in range(ROUNDS - 1):
        found = placed(mean_features(features, found))
    return found


def mean_features(features: Tensor, landmarks: Landmarks) -> Tensor:
    """(K, C), of `features` (N, C, H, W) at each landmark."""
    each = [sample(face[None].float(), at[None]) for face, at in zip(features, landmarks.points, strict=True)]
    return (torch.cat(each) * F.normalize(landmarks.weights, p=1, dim=0)[..., None]).sum(0)


def _precision(features: Tensor) -> Tensor:
    """(C, C): the inverse covariance of the differences between nearby central cells of `features` (N, C, H, W)."""
    side = features.shape[-1]
    edge, step = side // 6, max(1, round(APART * side))
    cells = features.movedim(1, -1)[:, edge : side - edge, edge : side - edge]
    across, down = cells[:, :, step:] - cells[:, :, :-step], cells[:, step:] - cells[:, :-step]
    covariance = torch.cat([across.flatten(0, 2), down.flatten(0, 2)]).T.cov()
    return (covariance / covariance.diagonal().mean() + RIDGE * torch.eye(len(covariance))).inverse()
