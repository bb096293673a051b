"""What the backbone is asked to look for: text, points on an example, or clusters of its own features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.boxes import Crops
from trainers.clustering import k_means
from trainers.posing import named_faces
from trainers.sgll.recipe import Example, SgllRecipe
from zoo.backbones.attention import AttentionBackbone
from zoo.errors import InputError
from zoo.fitting.losses import in_view
from zoo.geometry.boxes import to_crop
from zoo.nn.matching import grid, sample

CLUSTERED_FACES = 200
TOKEN_LENGTH = 10  # a longer one attends so sharply that its peak snaps to the middle of a cell

Describe = Callable[[Tensor], Tensor]  # stored crops (N, S, S, 3) → the features (N, C, H, W) of their boxes


class Prompt(NamedTuple):
    tokens: Tensor  # (T, D)
    words: slice  # the tokens whose attention counts


def as_tokens(descriptors: Tensor) -> Tensor:
    """DINOv2's features (K, C) serve as tokens (K, C) that attend to places like them."""
    return TOKEN_LENGTH * F.normalize(descriptors)


def choose_prompts(recipe: SgllRecipe, backbone: AttentionBackbone, faces: Crops, describe: Describe) -> list[Prompt]:
    if recipe.prompts:
        return [Prompt(*backbone.read(text)) for text in recipe.prompts]
    if recipe.model.kind != "dinov2":
        raise InputError('Stable Diffusion needs text prompts, such as prompts = ["eye", "nose", "mouth"]')
    if recipe.example:
        descriptors = _example_descriptors(recipe.example, faces, describe)
    else:
        features = describe(faces.crops[:CLUSTERED_FACES]).float()
        inner = sample(features, 0.75 * grid(8).expand(len(features), -1, -1))  # the edges are mostly background
        descriptors = k_means(inner.flatten(0, 1), 2 * recipe.model.landmarks)
    return [Prompt(token[None], slice(1)) for token in as_tokens(descriptors)]


def _example_descriptors(example: Example, faces: Crops, describe: Describe) -> Tensor:
    (index,) = named_faces((example.photo,), faces)
    points = torch.from_numpy(to_crop(np.array(example.points), faces.boxes[index])).float()
    if not in_view(points).all():
        raise InputError(f"example: a point lies outside the head's box, {faces.boxes[index].tolist()}")
    # With the mirror image's, so that an eye's prompt is for either eye.
    plain, mirrored = describe(torch.stack([faces.crops[index], faces.crops[index].flip(1)])).float()
    return sample((plain + mirrored.flip(2))[None], points[None])[0]
