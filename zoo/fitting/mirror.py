"""Which point takes each point's place in a mirror image, which doubles what a few labels teach."""

import re
from collections.abc import Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.errors import InputError
from zoo.faces import side_partners
from zoo.nn.matching import SHARPNESS, locate, sample, similarity

# In crop coordinates: between a point's reflection and its partner; and for one on the midline, itself.
MAX_GAP, MIDLINE = 0.2, 0.08
FACES = 32  # are plenty to tell
ONE_SIDED = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])", re.IGNORECASE)


def partners(names: Sequence[str], pairs: Iterable[Sequence[str]] | None, gaps: Tensor | None = None) -> list[int]:
    """Each point's partner: itself on the midline, and -1 if it has none.

    Partners come from `pairs`, else from left and right in the names; the rest from their `reflection_gaps`. Without
    those, the rest of a scheme that has pairs is its midline. A name with a side is never on the midline.
    """
    order = side_partners(names) if pairs is None else _from_pairs(list(names), pairs)
    sided = [bool(ONE_SIDED.search(name)) for name in names]
    if gaps is None:
        return [order.get(index, index if order and not side else -1) for index, side in enumerate(sided)]
    gaps = ((gaps + gaps.T) / 2).nan_to_num(torch.inf)
    for first, second in (divmod(index, len(names)) for index in gaps.flatten().argsort().tolist()):
        if gaps[first, second] > MAX_GAP:
            break
        if first == second:
            fits = not sided[first] and bool(gaps[first, first] < MIDLINE)
        else:
            fits = pairs is None and sided[first] == sided[second]
        if fits and first not in order and second not in order:
            order[first], order[second] = second, first
    return [order.get(index, -1) for index in range(len(names))]


def reflection_gaps(embedding: Tensor, mirrored: Tensor, points: Tensor) -> Tensor:
    """(K, K): how far each point is from the place that is opposite another.

    From the `embedding` (N, C, H, W) of some faces, that of their `mirrored` views, and their `points` (N, K, 2).
    """
    vectors = F.normalize(sample(embedding, points.nan_to_num()), dim=-1)
    opposite = locate(SHARPNESS * similarity(vectors, mirrored))[0] * torch.tensor([-1, 1])
    opposite[points.isnan()] = torch.nan
    # The labels' own heights on the face tell close neighbours apart, such as the lips.
    across = torch.view_as_complex((opposite - points).nan_to_num()).square().sum(1, keepdim=True).sqrt().sgn()
    heights = (torch.view_as_complex(points.contiguous()) * across.conj()).imag
    unlevel = (heights[:, :, None] - heights[:, None]).nanmean(0).abs()
    return (opposite[:, :, None] - points[:, None]).nanmedian(0).values.norm(dim=-1).hypot(2 * unlevel)


def _from_pairs(names: list[str], pairs: Iterable[Sequence[str]]) -> dict[int, int]:
    order: dict[int, int] = {}
    for pair in pairs:
        if len(pair) != 2 or any(name not in names or names.index(name) in order for name in pair):
            raise InputError(f"the mirror pair {pair!r} must be two of {names}, each in one pair only")
        first, second = map(names.index, pair)
        order[first], order[second] = second, first
    return order
