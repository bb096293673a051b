"""Finding points in maps of features. Points are (x, y) in crop coordinates, from -1 to 1."""

import torch
import torch.nn.functional as F
from torch import Tensor

SHARPNESS = 20.0  # logits per unit of cosine similarity


def cell_centres(count: int, device: torch.device | None = None) -> Tensor:
    """(count,), along one axis."""
    return torch.linspace(-1 + 1 / count, 1 - 1 / count, count, device=device)


def grid(count: int, device: torch.device | None = None) -> Tensor:
    """The cell centres of a square map, row by row: (count², 2)."""
    axis = cell_centres(count, device)
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)


def sample(maps: Tensor, points: Tensor) -> Tensor:
    """Bilinear values of `maps` (N, C, H, H) at `points` (N, K, 2) → (N, K, C). The edge cells extend outwards."""
    # Gathering whole rows of a channels-last map is several times faster than grid_sample on the CPU.
    count, channels, _, size = maps.shape
    cells = (((points + 1) * size - 1) / 2).clamp(0.0, size - 1.001)
    corner = cells.long()
    x, y = (cells - corner).unbind(-1)
    first = (torch.arange(count, device=maps.device)[:, None] * size + corner[..., 1]) * size + corner[..., 0]
    rows = (first[..., None] + first.new_tensor([0, 1, size, size + 1])).flatten()
    values = maps.permute(0, 2, 3, 1).reshape(-1, channels).index_select(0, rows).view(*first.shape, 4, channels)
    return (values * torch.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], -1)[..., None]).sum(2)


def similarity(queries: Tensor, maps: Tensor) -> Tensor:
    """Dot products of `queries` (N or 1, K, C) with every cell of `maps` (N, C, H, W) → (N, K, H, W)."""
    return (queries @ maps.flatten(2)).unflatten(2, maps.shape[2:])


def with_mirror_image(logits: Tensor, partners: Tensor) -> Tensor:
    """`logits` (2N, K, H, W), of N crops and then of their mirror images → the mean (N, K, H, W) of each pair.

    A point whose entry in `partners` (K,) is -1 keeps its own map.
    """
    plain, mirrored = logits.unflatten(0, (2, -1)).unbind()
    swapped = mirrored.index_select(1, partners.clamp(min=0)).flip(3)
    return plain + 0.5 * (partners >= 0)[:, None, None] * (swapped - plain)


def normalised(logits: Tensor) -> Tensor:
    """(N, K, H, W) → the log of each map's distribution."""
    return logits.flatten(2).log_softmax(-1).view_as(logits)


def favour(logits: Tensor, expected: Tensor, spread: float | Tensor) -> Tensor:
    """Add to `logits` (N, K, H, H) a Gaussian log-prior around `expected` (N, K, 2)."""
    offsets = (cell_centres(logits.shape[-1], logits.device) - expected[..., None]) / spread
    x, y = (offsets.square() / 2).unbind(2)
    return logits - y[..., None] - x[..., None, :]


def peaks(logits: Tensor, radius: int = 1, guided: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The mean of each map's distribution within `radius` cells of its mode, and that window's log-sum-exp.

    (N, K, H, H) → points (N, K, 2) and (N, K). A `guided` version of `logits` chooses the mode, but not the mean.
    """
    size, flat = logits.shape[-1], logits.flatten(2)
    mode = (flat if guided is None else guided.flatten(2)).max(-1, keepdim=True).indices
    steps = torch.arange(-radius, radius + 1, device=logits.device)
    x, y = mode % size + steps.repeat(len(steps)), mode // size + steps.repeat_interleave(len(steps))
    outside = (x < 0) | (x >= size) | (y < 0) | (y >= size)
    window = flat.gather(2, (y * size + x).masked_fill(outside, 0)).masked_fill(outside, -torch.inf)
    cells = (window.softmax(-1)[..., None] * torch.stack([x, y], -1)).sum(2)
    return (2 * cells + 1) / size - 1, window.logsumexp(-1)


def maxima(maps: Tensor, count: int, least: float, radius: int = 1) -> Tensor:
    """The `count` highest local maxima of positive `maps` (N, H, H) → (N, count, 2), NaN below `least`."""
    size, padded = maps.shape[-1], F.pad(maps.float(), [1] * 4).flatten(1)
    tops = maps * (maps == F.max_pool2d(maps[:, None], 2 * radius + 1, 1, radius)[:, 0])
    heights, cells = F.pad(tops.flatten(1), (0, count)).topk(count)
    x, y = cells % size, (cells // size).clamp(max=size - 1)
    centre, shifts = (y + 1) * (size + 2) + x + 1, []
    for stride in (1, size + 2):  # the top of a Gaussian through each maximum and its two neighbours
        before, here, after = (padded.gather(1, centre + step).clamp(min=1e-4).log() for step in (-stride, 0, stride))
        shifts.append(((after - before) / (4 * here - 2 * before - 2 * after + 1e-6)).clamp(-0.5, 0.5))
    points = (2 * torch.stack([x + shifts[0], y + shifts[1]], -1) + 1) / size - 1
    return points.masked_fill(heights[..., None] < least, torch.nan)


def locate(logits: Tensor, guided: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Points (N, K, 2) from `logits` (N, K, H, H), near the mode of their `guided` version, and scores (N, K).

    A score is the probability that the unguided map puts within about a cell and a half of the point.
    """
    points, _ = peaks(logits, 2, guided)
    return points, favour(normalised(logits), points, 3 / logits.shape[-1]).exp().sum((2, 3))
