"""What a decoder can be told before it is trained. With ten labelled faces, that is most of what it will know."""

from collections.abc import Iterable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.losses import in_view
from zoo.fitting.views import Views
from zoo.geometry.shapes import shape_modes
from zoo.geometry.templates import as_complex
from zoo.nn.decoders import FEATURE_LIMIT
from zoo.nn.matching import sample
from zoo.nn.point_decoder import PointDecoder

TOKEN_STEP = 11  # every so many of a view's tokens count towards the principal components
WHITENING = 0.8  # the power of its spread that each component is divided by
MOST_VIEWS = 800
RIDGE = 0.1  # on the anchors, for one subject
LEEWAY = 0.15  # in a view's coordinates, beyond what the labels ask for
BESIDE = 0.13  # likewise: a point so near to one of the base's goes out of sight with it
TOKEN_MATCH = 0.8  # the length of a descriptor in the tokens
SEEN = 4.0  # the logit of a point that was never hidden


@torch.no_grad()
def set_components(decoder: PointDecoder, features: Iterable[np.ndarray]) -> None:
    """From some views' `features` (h, w, F)."""
    rows = np.concatenate(
        [one.reshape(-1, one.shape[2])[index % 3 :: TOKEN_STEP] for index, one in enumerate(features)]
    )
    tokens, count = torch.from_numpy(rows).float().clamp(-FEATURE_LIMIT, FEATURE_LIMIT), decoder.reduce.out_channels
    mean = tokens.mean(0)
    _, spreads, directions = torch.svd_lowrank(tokens - mean, count, niter=1)
    spreads = (spreads / len(tokens) ** 0.5).clamp(min=1e-2 * float(spreads[0]) / len(tokens) ** 0.5 + 1e-6)
    scales = spreads**-WHITENING / (spreads ** (1 - WHITENING)).square().mean().sqrt()
    matrix = F.pad(directions * scales, (0, count - len(scales))).T
    decoder.reduce.weight[..., 0, 0] = matrix
    decoder.reduce.get_parameter("bias").copy_(-matrix @ mean)


@torch.no_grad()
def set_anchors(decoder: PointDecoder, views: Views, rows: Tensor, is_head: bool) -> None:
    """On a head, each point is expected at a blend of the base's points that turns and grows with them."""
    rows = rows[views.subjects[rows] >= 0]
    points, marks = views.points[rows].cpu().numpy(), views.marks[rows]
    known, count = np.isfinite(points[..., 0]), len(views.subjects[rows].unique())
    shares, anchors = known / known.sum(0).clip(1), np.zeros(decoder.anchors.shape)
    if is_head:
        places = as_complex(marks.cpu().numpy())
        arms, offsets = places[:, :-1] - places[:, -1:], as_complex(points) - places[:, -1:]
        targets = np.nan_to_num(offsets)
        systems = np.tensordot(shares, arms.conj()[:, :, None] * arms[:, None], (0, 0))
        moments = (shares * targets).T @ arms.conj()
        blends = np.linalg.solve(systems + RIDGE / count * np.eye(arms.shape[1]), moments[..., None])[..., 0]
        shrunk = arms @ blends.T  # by the ridge, which would pull a far point in
        gains = (shares * shrunk.conj() * targets).sum(0) + 1e-3, (shares * np.abs(shrunk) ** 2).sum(0) + 1e-3
        blends *= np.divide(*gains)[:, None]
        blends = np.c_[blends, 1 - blends.sum(1)]
        anchors[:, :-1] = np.kron(blends.real, np.eye(2)) + np.kron(blends.imag, [[0, -1], [1, 0]])
    else:
        anchors[:, -1] = (shares[..., None] * np.nan_to_num(points)).sum(0).ravel()
    decoder.anchors.copy_(torch.tensor(anchors, dtype=torch.float32))
    expected = decoder.expected(marks).cpu().numpy()
    misses = np.sqrt((shares * np.nan_to_num((points - expected) ** 2).mean(2)).sum(0))
    decoder.leeway.copy_(torch.tensor(1.5 * misses + LEEWAY * (1 + 1 / known.any(0).clip(0.2) / count)).float())
    decoder.modes.copy_(torch.tensor(shape_modes(points, expected, decoder.modes.shape[1]).astype("f4")))


@torch.no_grad()
def set_descriptors(decoder: PointDecoder, views: Views, rows: Tensor, fresh: Tensor) -> None:
    """Each of the `fresh` (K,) points starts as the match of its mean vector.

    That is in the base's embedding; or for a point that the base does not see, in the tokens.
    """
    sums, channels = [], views.embedding.shape[3]
    for some in rows[:: -(-len(rows) // MOST_VIEWS)].split(32):
        points = views.points[some].nan_to_num(9)
        weights = in_view(points) * torch.where(views.visible[some] == 0, 0.01, 1)
        vectors = [sample(maps[some].float().permute(0, 3, 1, 2), points) for maps in (views.embedding, views.tokens)]
        covered = vectors[0].norm(dim=-1, keepdim=True)
        sums.append((weights[..., None] * torch.cat([*vectors, covered, torch.ones_like(covered)], -1)).sum(0))
    total = torch.stack(sums).sum(0)
    covered = total[:, -2:-1] / total[:, -1:].clamp(min=1e-6)
    decoder.descriptors.weight[fresh] = (covered * F.normalize(total[:, :channels]))[fresh, :, None, None]
    decoder.coarse.weight[fresh] = (TOKEN_MATCH * (1 - covered) * F.normalize(total[:, channels:-2]))[
        fresh, :, None, None
    ]
    decoder.fine.weight[fresh] *= 0.2


@torch.no_grad()
def set_inheritance(decoder: PointDecoder, views: Views, rows: Tensor, is_head: bool, fresh: Tensor) -> None:
    """A head is one if the base says so, and a point beside an eye is hidden when the base says that the eye is."""
    weights, biases = torch.zeros_like(decoder.inherited.weight), torch.full_like(decoder.inherited.bias, SEEN)
    weights[-1, -1], biases[-1] = is_head, 0
    if is_head:
        rows = rows[:: -(-len(rows) // MOST_VIEWS)]
        points = views.points[rows].masked_fill(views.visible[rows][..., None] != 1, torch.nan).cpu()
        marks = views.marks[rows, :-1].cpu()
        gaps = (points[:, :, None] - marks[:, None, :, :2]).norm(dim=-1)
        unseen = (marks[:, None, :, 2] < 0.5).expand_as(gaps)
        typical = gaps.masked_fill(unseen & gaps.isfinite(), 9).nanquantile(0.75, 0).nan_to_num(9)
        for point, (gap, mark) in enumerate(zip(*typical.min(1), strict=True)):
            if gap < BESIDE:
                weights[point, mark], biases[point] = 1, 0
    renewed = F.pad(fresh, (0, 1), value=bool(fresh.all()))
    decoder.inherited.weight[renewed], decoder.inherited.bias[renewed] = weights[renewed], biases[renewed]
    decoder.seen.weight[fresh], decoder.seen.bias[fresh] = 0, 0
    if fresh.all():
        decoder.presence.weight.zero_()
        decoder.presence.bias.zero_()
