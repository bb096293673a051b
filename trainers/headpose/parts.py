"""A symmetric 3D head and every photo's pose, as far as profile, from a teacher's features alone.

A teacher finds an eye from any side, but cannot say which eye it is. So each part, a cluster of its features, is a
mirror pair in 3D, and the pose shares the part's cells between the two.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.clustering import k_means
from trainers.headpose.landmarks import Sightings, partners
from trainers.structure import MIRROR, Structure, facing, triangulate
from trainers.viewpoints import rarity
from zoo.geometry.rotations import to_matrices, turns
from zoo.nn.matching import grid
from zoo.nn.rigid import Pose

CLUSTERS, PARTS = 40, 24  # the parts are the clusters that most heads show, away from the box's rim
SHARPNESS = 25  # logits per unit of cosine similarity
ROUNDS = 30
FIRST_REACH, LAST_REACH = 0.3, 0.15  # in crop coordinates: how far from its place a part's cells still count
WIDEST = 60  # degrees: the turn of the few most turned heads, to start from


def part_maps(features: Tensor) -> Tensor:
    """`features` (N, C, H, H) → how much each cell shows each part (N, PARTS, H²)."""
    cells = F.normalize(features.flatten(2).mT, dim=-1)
    maps = (SHARPNESS * cells @ F.normalize(k_means(cells.flatten(0, 1), CLUSTERS)).T).softmax(-1).mT
    mass, places = maps.sum(2) + 1e-6, grid(features.shape[2])
    common = (mass > 0.5).float().mean(0)
    rim = (maps.sum(0) @ (places.abs().amax(1) > 0.8).float()) / mass.sum(0)
    return maps[:, (common * (1 - rim)).topk(PARTS).indices]


def recover_from_parts(maps: Tensor) -> tuple[Structure, Sightings]:
    """From `part_maps`. Each part gives two landmarks."""
    places, mirror = grid(round(maps.shape[2] ** 0.5)), partners(2 * maps.shape[1])
    shape, poses = _start(maps, places)
    noise = torch.full((len(shape),), 0.1)
    for reach in np.geomspace(FIRST_REACH, LAST_REACH, ROUNDS).tolist():
        points, weights = _share(maps, places, poses.place(shape), facing(shape, poses.rotation), reach)
        for _ in range(2):
            misses = (poses.place(shape)[..., :2] - points).norm(dim=-1)
            trust = weights / (misses.square() + 2 * noise.square())
            poses = poses.refined(shape, points, trust)
        noise = (weights * misses).sum(0) / (weights.sum(0) + 1e-6) + 0.01
        balance = rarity(torch.from_numpy(turns(poses.rotation.numpy())))[:, None]
        shape = triangulate(points, trust * balance, poses, shape, mirror)
    return Structure(shape, poses, noise).centred(), Sightings(points, weights)


def _share(maps: Tensor, places: Tensor, placed: Tensor, shows: Tensor, reach: float) -> tuple[Tensor, Tensor]:
    """Each landmark's place and weight, from its part's cells that are nearer to it than to its partner."""
    gaps = torch.cdist(placed[..., :2], places[None]).square() / reach**2
    claims = ((shows[..., None] + 0.05) / (1 + gaps / 2) ** 3).unflatten(1, (2, -1))
    shares = (maps[:, None] * claims / (claims.sum(1, keepdim=True) + 0.01)).flatten(1, 2)
    mass = shares.sum(2) + 1e-6
    return shares @ places / mass[..., None], mass / (mass + 1)


def _start(maps: Tensor, places: Tensor) -> tuple[Tensor, Pose]:
    """The turns are the main way in which the parts move sideways, once each head's shift and roll are taken out."""
    mass = maps.sum(2) + 1e-6
    weights, centres = mass / (mass + 1), maps @ places / mass[..., None]
    height = (weights * centres[..., 1]).sum(0) / weights.sum(0)
    width = ((maps * (places[:, 0] - centres[..., :1]).abs()).sum(2) / (mass + 1)).sum(0) / weights.sum(0)
    shift = (weights * centres[..., 0]).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
    moves = (centres[..., 0] - shift) * weights
    depth = width - width.mean()  # a dome: the parts on the midline are in front
    for _ in range(2):
        sines = moves @ depth / (weights @ depth.square() + 1e-3)
        sines = (sines / sines.abs().quantile(0.97) * np.sin(np.radians(WIDEST))).clamp(-0.95, 0.95)
        depth = sines @ moves / (sines.square() @ weights + 1e-3)
    half = torch.stack([width, height, depth], 1)
    rotations = torch.tensor(to_matrices(np.outer(sines.asin().rad2deg(), [1, 0, 0])), dtype=torch.float32)
    return torch.cat([half, half * torch.tensor(MIRROR)]), Pose(rotations, torch.ones(len(maps)), F.pad(shift, (0, 1)))
