"""Semantic-guided landmark localisation (Tourani et al., Algorithm 2)."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.landmarks import best_distinct
from trainers.sgll.prompts import Prompt
from zoo.backbones.attention import AttentionBackbone
from zoo.errors import InputError
from zoo.nn.matching import SHARPNESS, favour, grid, peaks, sample, similarity

PAIRS = 3  # per image
MASK = 0.2  # half the side of the square that hides a peak, in crop coordinates
GROUPING = 0.06  # how far self-attention typically moves a candidate
RETURN = 0.13  # how near a match must come
SAME_SIDE = 0.4  # the spread of a match around the same place in the other box
MIDLINE = 0.1  # a part without a twin is its own mirror image if it is usually this near the middle
CHUNK = 16


class Landmarks(NamedTuple):
    points: Tensor  # (N, K, 2)
    weights: Tensor  # (N, K), the share of its cycles that each passed


class Survivors(NamedTuple):
    landmarks: Landmarks
    partners: list[int]  # each one's in a mirror image, or -1
    prompts: list[int]  # the one that found each


def candidates(backbone: AttentionBackbone, latents: Tensor, prompts: list[Prompt], grouped: bool) -> Tensor:
    """Each prompt's two highest peaks (N, P, 2, 2), since many parts come in pairs."""
    maps = torch.stack(
        [
            backbone.cross_attention(latents, tokens[None].to(latents))[:, words].logsumexp(1)
            for tokens, words in prompts
        ],
        1,
    )
    first, _ = peaks(maps)
    near = (grid(maps.shape[-1], maps.device) - first[:, :, None]).abs().amax(-1) < MASK
    second, _ = peaks(maps.masked_fill(near.view_as(maps), -1e4))
    points = torch.stack([first, second], 2).flatten(1, 2)
    if grouped:
        attention = backbone.self_attention(latents)
        rows = sample(attention.flatten(2).mT.unflatten(2, attention.shape[2:]), points).unflatten(
            2, attention.shape[2:]
        )
        # The row has a say in the cell alone: by itself, it leads to whatever stands out nearby.
        twice = maps.repeat_interleave(2, 1)
        joint = F.interpolate(rows, maps.shape[2:], mode="bilinear").add(1e-9).log() + twice
        points, _ = peaks(twice, 1, favour(joint, points, GROUPING))
    return points.unflatten(1, (-1, 2))


def cycles(features: Tensor, points: Tensor) -> Tensor:
    """The share (N, K) of random pairs in which a point leads to its namesake in the other image, and back."""
    passed = points.new_zeros(points.shape[:2])
    for _ in range(PAIRS):
        others = torch.randperm(len(points))
        for here in torch.arange(len(points)).split(CHUNK):
            first, second = (features[faces].to(points.device).float() for faces in (here, others[here]))
            there = _match(points[here], first, second)
            gaps = (there - points[others[here]], _match(there, second, first) - points[here])
            passed[here] += (torch.stack(gaps).norm(dim=-1) < RETURN).all(0)
    return passed / PAIRS


def survivors(features: Tensor, found: Tensor, count: int, by_cycles: bool) -> Survivors:
    """`count` of the candidates `found` (N, P, 2, 2) on images with `features` (N, C, H, W).

    A prompt's two peaks are a left and a right part, or a part and a stray; the reading that cycles better is taken.
    """
    if found.shape[1] * 2 < count:
        raise InputError(
            f"the prompts give at most {2 * found.shape[1]} landmarks; add prompts or lower model.landmarks"
        )
    sided = found.take_along_dim(found[..., :1].argsort(2), 2)
    shares = cycles(features, torch.cat([found, sided], 1).flatten(1, 2)).cpu()
    ranked, paired = shares.unflatten(1, (2, -1, 2)).unbind(1)
    twins = (paired.mean((0, 2)) > ranked.mean((0, 2)))[:, None]
    points = sided.cpu().where(twins[..., None], found.cpu()).flatten(1, 2)
    passed = paired.where(twins, ranked).flatten(1)
    if by_cycles:
        merits = passed.mean(0).view(-1, 2)
        # A stray beside its part passes cycles too, but training would make one landmark of the two.
        merits = merits.mean(1, keepdim=True).where(twins, merits * torch.tensor([1, 0]))
        kept = best_distinct(points, merits.flatten(), count)
    else:
        kept, passed = torch.randperm(points.shape[1])[:count].tolist(), torch.ones_like(passed)
    central = points[..., 0].median(0).values.abs() < MIDLINE
    partners = [index ^ 1 if twins[index // 2] else index if central[index] else -1 for index in kept]
    return Survivors(
        Landmarks(points[:, kept], passed[:, kept]),
        [kept.index(one) if one in kept else -1 for one in partners],
        [index // 2 for index in kept],
    )


def _match(points: Tensor, source: Tensor, target: Tensor) -> Tensor:
    logits = similarity(SHARPNESS * F.normalize(sample(source, points), dim=-1), target)
    return peaks(favour(logits, points, SAME_SIDE))[0]
