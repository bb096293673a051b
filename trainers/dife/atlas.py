"""An atlas of face parts, learned from teacher features alone, and the matches between faces that it guides.

The teacher knows an eye from a nose, but often not the left eye from the right. The atlas gives each part
one descriptor for all species and each species a model of its shape, so a whole face settles every part's place.
"""

import math
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.matching import SHARPNESS, favour, grid, peaks, sample, similarity
from zoo.nn.shapes import ShapePrior, Similarity, agreement

PARTS = 12  # along each side of the grid that they start on
ROUNDS = 6
LEARNING_FACES = 250  # from each species
MODES = 40
TILTS = (0, 45, -45, 90, -90)  # degrees, tried as starting points
CHUNK = 64


class Placement(NamedTuple):
    """Where the atlas's K parts lie on N faces."""

    points: Tensor  # (N, K, 2)
    match: Tensor  # (N, K), the cosine of each part's descriptor with the face there
    headness: Tensor  # (N, H, W), how much each cell looks like a distinctive part

    def of(self, faces: Tensor, device: torch.device) -> "Placement":
        return Placement(*(values[faces].to(device) for values in self))


class Atlas(NamedTuple):
    descriptors: Tensor  # (K, C), the mean feature of each part: longer where faces agree more
    shapes: list[ShapePrior]  # one for each species

    @classmethod
    def learn(cls, features: Tensor, species: Tensor) -> Self:
        """Alternate between placing the parts on `features` (N, C, H, W) and averaging what they land on."""
        groups = [(species == kind).nonzero()[:, 0] for kind in species.unique()]
        faces = [features[group[:: math.ceil(len(group) / LEARNING_FACES)]].float() for group in groups]
        start = 0.85 * grid(PARTS)
        points = [start.expand(len(group), -1, -1) for group in faces]
        shapes = [ShapePrior.learn(start[None], MODES, smoothness=1)] * len(faces)
        for index in range(ROUNDS + 1):
            descriptors = torch.stack([sample(*pair).mean(0) for pair in zip(faces, points, strict=True)]).mean(0)
            atlas = cls(descriptors, shapes)
            if index < ROUNDS:
                tilts = TILTS if index >= ROUNDS // 2 else (0,)
                placed = [atlas._place(group, kind, tilts) for kind, group in enumerate(faces)]
                points = [placement.points for placement in placed]
                shapes = [_reshape(*pair) for pair in zip(shapes, placed, strict=True)]
        return atlas

    def place(self, features: Tensor, species: Tensor) -> Placement:
        """The parts on each of the faces with `features` (N, C, H, W)."""
        chunks = [
            (int(kind), faces) for kind in species.unique() for faces in (species == kind).nonzero()[:, 0].split(CHUNK)
        ]
        placed = [self._place(features[faces].float(), kind, TILTS) for kind, faces in chunks]
        order = torch.cat([faces for _, faces in chunks]).argsort()
        return Placement(*(torch.cat(values)[order] for values in zip(*placed, strict=True)))

    def _place(self, features: Tensor, kind: int, tilts: tuple[int, ...]) -> Placement:
        shape, salience = self.shapes[kind], self.descriptors.norm(dim=1) / self.descriptors.norm(dim=1).max()
        cosines = similarity(F.normalize(self.descriptors, dim=1)[None], features)
        logits = SHARPNESS * cosines

        def look(expected: Tensor, spread: float) -> tuple[Tensor, Tensor, Tensor]:
            points, strength = peaks(favour(logits, expected, spread))
            match = (
                sample(cosines.flatten(0, 1)[:, None], points.flatten(0, 1)[:, None]).view_as(strength).clamp(min=0.01)
            )
            return points, match, (salience * match).square() * agreement(points, expected, spread)

        starts, fits = [], []
        for tilt in map(math.radians, tilts):
            turn = torch.tensor([[math.cos(tilt), math.sin(tilt)], [-math.sin(tilt), math.cos(tilt)]])
            expected = (shape.mean @ turn).expand(len(features), -1, -1)
            for spread in (0.5, 0.3):
                points, _, weights = look(expected, spread)
                expected = Similarity.between(shape.mean, points, weights).apply(shape.mean)
            strength = favour(logits, expected, 0.15).amax((2, 3)) / SHARPNESS
            starts.append(expected)
            fits.append(strength @ salience.square() / salience.square().sum() - 0.01 * abs(tilt))
        expected = torch.stack(starts)[torch.stack(fits).argmax(0), torch.arange(len(features))]
        for spread in (0.3, 0.2, 0.15):
            points, _, weights = look(expected, spread)
            expected = shape.nearest(points, weights / 0.08**2)
        points, match, _ = look(expected, 0.12)
        return Placement(points, match, (cosines * salience[:, None, None]).amax(1).clamp(min=0.01))


def _reshape(shape: ShapePrior, placed: Placement) -> ShapePrior:
    aligned = Similarity.between(shape.mean, placed.points, placed.match**4).undo(placed.points)
    mirrored = aligned.unflatten(1, (PARTS, PARTS)).flip(2).flatten(1, 2) * torch.tensor([-1, 1])
    return ShapePrior.learn(torch.cat([aligned, mirrored]), MODES, smoothness=0.3)


def carry(points: Tensor, source: Placement, target: Placement) -> Tensor:
    """Move `points` (N, Q, 2) from each source face to its target as the parts around them move."""
    weights = (2 * source.match.log()[:, None] - torch.cdist(points, source.points).square() / (2 * 0.12**2)).softmax(
        -1
    )
    return points + weights @ (target.points - source.points)
