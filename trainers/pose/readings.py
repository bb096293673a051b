"""What the frozen model makes of each view, held in memory: all that the pose decoder is given."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from tqdm.auto import tqdm

from trainers.faces.features import FeatureCache
from trainers.faces.labels import Head, Photo
from trainers.faces.plans import View
from zoo.geometry.windows import Window
from zoo.models.faces import FacesNetwork
from zoo.nn.hardware import fast_dtype

CHUNK = 8


class Readings(NamedTuple):
    tokens: Tensor  # float16 (N, h, w, C), which end with the embedding
    points: Tensor  # (N, K, 2)
    scores: Tensor  # (N, K)
    visible: Tensor  # (N, K)

    @classmethod
    @torch.no_grad()
    def of(cls, network: FacesNetwork, cache: FeatureCache, pictures: Sequence) -> Self:
        cache.fill(pictures)
        parts = []
        for start in tqdm(range(0, len(pictures), CHUNK), desc="Reading", leave=False, mininterval=5):
            features = cache.batch(pictures[start : start + CHUNK], network.device)
            with torch.autocast(network.device.type, torch.bfloat16, fast_dtype(network.device) == torch.bfloat16):
                _, (tokens, *rest) = network.read_with_clues(features)
            parts.append([values.cpu() for values in (tokens.half(), *rest)])
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def joined(self, other: "Readings") -> "Readings":
        return Readings(*map(torch.cat, zip(self, other, strict=True)))

    def at(self, views: Tensor | list[int]) -> "Readings":
        return Readings(*(values[views] for values in self))


class Subject(NamedTuple):
    """One head, and its views."""

    photo: Photo
    head: Head
    views: list[int]  # which of the readings
    windows: list[Window]


def subjects(views: Sequence[View]) -> list[Subject]:
    numbers = defaultdict(list)
    for number, view in enumerate(views):
        numbers[id(view.head)].append(number)
    return [
        Subject(views[its[0]].picture.layers[0].photo, head, its, [views[one].picture.layers[0].window for one in its])
        for its in numbers.values()
        if (head := views[its[0]].head)
    ]
