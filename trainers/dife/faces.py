"""The training faces in memory: crops for the student, reduced features from the teacher."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.boxes import BoxedPhotos, sampling_odds
from trainers.data import Photo
from trainers.teachers.cache import Teacher
from trainers.teachers.maps import SurfaceMaps
from zoo.fitting.augment import context_crop

FEATURES = 128
PCA_FACES = 60  # from each source

FaceTeacher = Teacher | SurfaceMaps


class TrainingFaces(NamedTuple):
    crops: Tensor  # uint8 (N, S, S, 3)
    features: Tensor  # float16 unit vectors (N, FEATURES, H, W) over the box
    species: Tensor  # (N,), counted from 0
    odds: np.ndarray  # (N,), each face's chance to be drawn


def load_faces(boxed: BoxedPhotos, teacher: FaceTeacher, crop_size: int) -> TrainingFaces:
    """Each species' mean feature is taken off, so that what is left compares across species; then PCA."""

    def cells(photo: Photo) -> Tensor:
        return F.normalize(teacher.face(photo.image, photo.box).float(), dim=-1)

    sources = boxed.recipe.sources
    samples = (torch.stack([cells(photo) for photo in islice(boxed(source), PCA_FACES)]) for source in sources)
    axes = principal_axes(samples, FEATURES)
    names = boxed.recipe.species
    crops, reduced, kinds, counts = [], [], list[int](), []
    for source in sources:
        for photo in boxed(source):
            crops.append(context_crop(photo.image, photo.box, crop_size))
            reduced.append((cells(photo) @ axes).half())
        counts.append(len(crops) - len(kinds))
        kinds += [names.index(source.species)] * counts[-1]
    species, features = torch.tensor(kinds), torch.stack(reduced)
    centre_by_species(features, species)
    return TrainingFaces(
        torch.from_numpy(np.stack(crops)), features.permute(0, 3, 1, 2), species, sampling_odds(sources, counts)
    )


def principal_axes(groups: Iterable[Tensor], count: int) -> Tensor:
    """The directions (C, at most `count`) along which cells (N, H, W, C) vary most within their groups."""
    scatter = torch.stack([group.flatten(0, 2).T.cov() for group in groups]).mean(0)
    return torch.linalg.eigh(scatter).eigenvectors[:, -count:]


def centre_by_species(features: Tensor, species: Tensor) -> None:
    """Take each species' mean off `features` (N, H, W, C) and make them unit vectors, in place."""
    means = [features[species == kind].mean((0, 1, 2), dtype=torch.float32) for kind in species.unique()]
    for face, kind in zip(features, species.tolist(), strict=True):
        face.copy_(F.normalize(face - means[kind], dim=-1))
