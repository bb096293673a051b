"""Every training head's pose, from the 3D shape of its group of species."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from trainers.faces.labels import EYES, NOSE
from trainers.pose.landmarks import Surveyor, rough_turns
from trainers.pose.readings import Readings, Subject
from trainers.structure import GIVE
from trainers.viewpoints import Landmarks, Solid
from zoo.errors import InputError
from zoo.geometry.rotations import to_matrices
from zoo.nn.rigid import Pose

DIP = 45  # degrees: at zero pitch, the line from between the eyes to the nose falls so steeply, in every species
LEAST_HEADS = 20  # of a group
DOUBTFUL = 20  # degrees of spread, at which a pose counts half
NEAR = 0.1  # in a box's coordinates: a landmark so far from its place is half explained


class Estimate(NamedTuple):
    subject: Subject
    rotation: np.ndarray  # (3, 3), in the photo
    placed: Tensor  # (K, 3): the shape on the head, in its box's coordinates
    spread: float  # how far the rotation may be off, in degrees
    explained: float  # how many of the landmarks that every head has were found in their places

    @property
    def sureness(self) -> float:
        """From 0 to 1."""
        return 1 / (1 + (self.spread / DOUBTFUL) ** 4)


class Group(NamedTuple):
    name: str
    surveyor: Surveyor
    solid: Solid

    @classmethod
    def recover(cls, name: str, heads: Sequence[Subject], readings: Readings, outline: Tensor) -> Self:
        if len(heads) < LEAST_HEADS:
            raise InputError(f"the group {name} has {len(heads)} heads, and its shape needs {LEAST_HEADS}")
        surveyor = Surveyor.of(heads, readings, outline)
        landmarks = surveyor(heads, readings)
        return cls(name, surveyor, Solid.recover(landmarks, surveyor.mirror, rough_turns(landmarks), EYES))

    @property
    def shape(self) -> Tensor:
        """(K, 3), at the zero pose."""
        return self.solid.shape @ self._rest

    @property
    def _rest(self) -> Tensor:
        """The rotation that takes the shape from the zero pose to the one in which it was recovered."""
        _, down, back = (self.solid.shape[NOSE] - self.solid.shape[EYES].mean(0)).tolist()
        return torch.tensor(to_matrices(np.array([0, DIP - np.degrees(np.arctan2(down, -back)), 0]))).float()

    def estimates(self, heads: Sequence[Subject], readings: Readings) -> list[Estimate]:
        landmarks, common = self.surveyor(heads, readings), len(self.solid.shape) - len(self.surveyor.numbered)
        poses, spreads = self.solid.find(landmarks)
        poses = self._sharpened(poses, landmarks, common)
        placed = poses.place(self.solid.shape)
        agreement = landmarks.weights / (1 + ((placed[..., :2] - landmarks.points) / NEAR).square().sum(-1))
        columns = (poses.rotation @ self._rest).numpy(), placed, spreads.tolist(), agreement[:, :common].sum(1).tolist()
        return [Estimate(head, *rest) for head, *rest in zip(heads, *columns, strict=True)]

    def _sharpened(self, poses: Pose, landmarks: Landmarks, common: int) -> Pose:
        """A set's numbered points, which follow the `common` ones, settle a pose with no help from what is usual."""
        poses, chosen = Pose(*map(torch.clone, poses)), landmarks.weights[:, common:].any(1)
        points = landmarks.of(chosen)
        points.weights[:, :common] = 0
        for _ in range(4 if chosen.any() else 0):
            before = Pose(*(values[chosen] for values in poses))
            after = before.refined(self.solid.shape, points.points, self.solid.trust(points, before), GIVE)
            for values, better in zip(poses, after, strict=True):
                values[chosen] = better
        return poses


def estimate_poses(
    heads: Sequence[Subject], readings: Readings, species: Mapping[str, Sequence[str]], outline: Tensor
) -> tuple[list[Group], list[Estimate]]:
    """`species` lists each group's kinds and species. Any other species takes the shape that explains it best."""
    members, others = defaultdict[str, list[Subject]](list), defaultdict[str, list[Subject]](list)
    for subject in heads:
        # The kind comes first, or a rider would shape the horses.
        names = [name for name, its in species.items() if subject.head.kind in its]
        names += [name for name, its in species.items() if subject.head.species in its]
        (members[names[0]] if names else others[subject.head.species]).append(subject)
    groups = [Group.recover(name, members[name], readings, outline) for name in species]
    estimates = [estimate for group in groups for estimate in group.estimates(members[group.name], readings)]
    for its in others.values():
        tries = (group.estimates(its, readings) for group in groups)
        estimates += max(tries, key=lambda tried: sum(estimate.explained for estimate in tried))
    return groups, estimates
