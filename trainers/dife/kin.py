"""Faces that are posed alike, by the layout of a teacher's features.

A teacher cannot tell the left eye from the right, but between two such faces a point's place can. What holds
between kin then holds from the front to a profile, through the faces in between.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

LAYOUT = 4  # cells along each side
NEAREST = 0.04  # the share of a species' faces that are kin to any one face


class Kin(NamedTuple):
    faces: list[np.ndarray]  # for each species (N, its count): those of its faces that are kin to each face
    odds: np.ndarray  # each species' chance to be drawn

    @classmethod
    def of(cls, features: Tensor, species: Tensor, odds: np.ndarray) -> Self:
        """From N faces' `features` (N, C, H, W), and their chances (N,) to be drawn."""
        layouts = torch.cat([F.adaptive_avg_pool2d(part.float(), LAYOUT) for part in features.split(256)])
        layouts = layouts - layouts.mean((2, 3), keepdim=True)  # which tells of the animal, and not of its pose
        layouts = F.normalize((layouts - (layouts + layouts.flip(3)).mean(0) / 2).flatten(1))
        likeness = layouts @ layouts.T
        likeness = (likeness - likeness.mean(0)).fill_diagonal_(-torch.inf)  # or a few faces would be kin to all
        groups = [(species == kind).nonzero()[:, 0] for kind in species.unique()]
        nearest = [its[likeness[:, its].topk(max(1, round(NEAREST * len(its)))).indices] for its in groups]
        return cls([faces.numpy() for faces in nearest], np.bincount(species.numpy(), odds))

    def chain(self, first: int, count: int, rng: np.random.Generator) -> list[int]:
        """`count` faces, each of which is kin to the one before."""
        faces = [first]
        for kind in rng.choice(len(self.odds), count - 1, p=self.odds):
            faces.append(int(rng.choice(self.faces[kind][faces[-1]])))
        return faces
