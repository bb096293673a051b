"""Faces brought to one place, size and tilt, as FFHQ's and AFHQ's are, by an embedding and with no labelled point."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.augment import CONTEXT, Warp
from zoo.models.embedding import Embedding
from zoo.nn.matching import SHARPNESS, grid, locate, sample, similarity
from zoo.nn.shapes import Similarity, agreement

REACH = 0.45  # of the places that are matched, from the box's centre; further out is mostly hair and background
ROUNDS = 2  # the mean face is sharper after the first
TOLERANCE = 0.15  # in crop coordinates
CHUNK = 64


def _views(crops: Tensor, warp: Warp, size: int) -> Tensor:
    """uint8 (N, size, size, 3)"""
    parts = (
        Warp(*(part[chunk] for part in warp)).render(crops[chunk], CONTEXT, size).round().byte()
        for chunk in torch.arange(len(crops)).split(CHUNK)
    )
    return torch.cat([*parts]).permute(0, 2, 3, 1)


def _embeddings(model: Embedding, views: Tensor) -> list[Tensor]:
    return [model(part.to(model.device))[0].half().cpu() for part in views.split(CHUNK)]


@torch.no_grad()
def aligned(crops: Tensor, model: Embedding, size: int, like: Tensor | None = None) -> Tensor:
    """Stored `crops` (N, S, S, 3) → uint8 (N, size, size, 3), each laid on their mean face.

    With `like` (M, s, s, 3), aligned faces at the model's size, they are laid on the mean of those instead.
    """
    places, warp = REACH * grid(6), Warp.none(len(crops))
    for _ in range(ROUNDS):
        embeddings = _embeddings(model, _views(crops, warp, model.config.crop_size))
        examples = embeddings if like is None else _embeddings(model, like)
        mean = torch.cat([sample(part.float(), places.expand(len(part), -1, -1)) for part in examples]).mean(0)
        found = [locate(similarity(SHARPNESS * F.normalize(mean[None], dim=-1), part.float())) for part in embeddings]
        points, scores = map(torch.cat, zip(*found, strict=True))
        usual, points = points.median(0).values if like is None else places, warp.to_source(points)
        rough = Similarity.between(usual, points, scores).apply(usual)
        warp = Warp(*Similarity.between(usual, points, scores * agreement(points, rough, TOLERANCE) ** 2), warp.bend)
    return _views(crops, warp, size)
