"""Mirror pairs of landmarks, read off an embedding with no labelled point."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.matching import SHARPNESS, locate, sample, similarity

COLUMNS, ROWS = 5, 11  # of the grid on one half of the mean face, on which the pairs start
LANDMARKS = 2 * COLUMNS * ROWS


class Sightings(NamedTuple):
    """Landmark k and landmark k + K/2 are each other's mirror image."""

    points: Tensor  # (N, K, 2)
    weights: Tensor  # (N, K)


def partners(count: int) -> list[int]:
    return torch.arange(count).roll(count // 2).tolist()


def starting_descriptors(embeddings: Tensor, reach: float) -> Tensor:
    """(K, C), from the `embeddings` (2, N, C, H, W) of faces and of their mirror images. `reach` is the grid's."""
    x, y = (torch.arange(COLUMNS) + 0.4) / COLUMNS * reach, torch.linspace(-reach, reach, ROWS)
    half = torch.cartesian_prod(x, y)
    descriptors = sample(
        embeddings.mean((0, 1), dtype=torch.float32)[None], torch.cat([half, half * torch.tensor([-1, 1])])[None]
    )[0]
    return F.normalize(descriptors)


def sight(descriptors: Tensor, embeddings: Tensor) -> Sightings:
    """The mean of each landmark's place in a face and in its mirror image, weighted by how well the two agree."""
    found = []
    for plain, mirrored in embeddings.split(64, dim=1):
        here, sure = locate(similarity(SHARPNESS * descriptors[None], plain.float()))
        there, sure_there = locate(
            similarity(SHARPNESS * descriptors[None, partners(len(descriptors))], mirrored.float()).flip(3)
        )
        agreement = 1 / (1 + (here - there).square().sum(-1) / 0.06**2)
        found.append(((here + there) / 2, sure * sure_there * agreement))
    return Sightings(*(torch.cat(values) for values in zip(*found, strict=True)))
