"""Which point takes each point's place in a mirror image, which doubles what a few labels teach."""

from collections.abc import Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.errors import InputError
from zoo.faces import side_partners
from zoo.fitting.augment import plain_views
from zoo.fitting.examples import Examples
from zoo.models.dife import Dife
from zoo.nn.matching import SHARPNESS, locate, sample, similarity

MAX_GAP = 0.2  # in crop coordinates, between a point's reflection and its partner
FACES = 32


def mirror_order(model: Dife, examples: Examples, pairs: Iterable[Sequence[str]] | None = None) -> list[int]:
    """Each point's partner: itself on the midline, and -1 if it has none.

    Partners come from `pairs`, else from left and right in the names; the rest are found by their geometry.
    """
    names = examples.names
    order = side_partners(names) if pairs is None else _from_pairs(names, pairs)
    gaps = _reflection_gaps(model, examples)
    gaps = ((gaps + gaps.T) / 2).nan_to_num(torch.inf)
    for first, second in (divmod(index, len(names)) for index in gaps.flatten().argsort().tolist()):
        if gaps[first, second] > MAX_GAP:
            break
        if first not in order and second not in order and (pairs is None or first == second):
            order[first], order[second] = second, first
    return [order.get(index, -1) for index in range(len(names))]


def _from_pairs(names: list[str], pairs: Iterable[Sequence[str]]) -> dict[int, int]:
    order: dict[int, int] = {}
    for pair in pairs:
        if len(pair) != 2 or any(name not in names or names.index(name) in order for name in pair):
            raise InputError(f"the mirror pair {pair!r} must be two of {names}, each in one pair only")
        first, second = map(names.index, pair)
        order[first], order[second] = second, first
    return order


@torch.no_grad()
def _reflection_gaps(model: Dife, examples: Examples) -> Tensor:
    """(K, K): how far each point is from the place that the embedding says is opposite another."""
    step = -(-len(examples.crops) // FACES)
    views, points = plain_views(examples.crops[::step], model.config.crop_size), examples.points[::step]
    vectors = F.normalize(sample(model(views)[0], points.nan_to_num()), dim=-1)
    opposite = locate(SHARPNESS * similarity(vectors, model(views.flip(2))[0]))[0] * torch.tensor([-1, 1])
    opposite[points.isnan()] = torch.nan
    return (opposite[:, :, None] - points[:, None]).nanmedian(0).values.norm(dim=-1)
