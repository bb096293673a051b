"""One symmetric 3D head and every photo's pose, from the front to past profile, by expectation-maximisation.

The few points of a profile leave its pose open, and a flat shape that turns far fits frontal photos as well as a deep
one that turns little. So every viewpoint is weighed, by where it puts the landmarks and by which of them it hides.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.structure import MIRROR, triangulate
from zoo.geometry.rotations import to_matrices
from zoo.nn.rigid import Pose

ROUNDS = 20
STEP, WIDEST_TURN, STEEPEST = 6, 126, 72  # of the viewpoints, in degrees
NOD, TILT, SIZE = 0.35, 0.2, 0.3  # how far heads usually stray: two sines, and the logarithm of their size in the box
SHARPEST = 2500  # the most that a head's landmarks may weigh, so that its pose can fall between viewpoints
LEAST_NOISE = 0.015
SURPRISE = 0.03  # the chance that a landmark is seen, or hidden, whatever the viewpoint
EYE_NORMALS = ((-7.0, 0, -7, 0), (7.0, 0, -7, 0))


class Landmarks(NamedTuple):
    """K landmarks of N heads, in coordinates that run from -1 to 1 across each box."""

    points: Tensor  # (N, K, 2)
    weights: Tensor  # (N, K): 1 for an independent, sure place, and 0 for none
    seen: Tensor  # (N, K): the evidence that it shows
    hidden: Tensor  # (N, K): and that it does not

    def of(self, heads: Tensor | list[int]) -> "Landmarks":
        return Landmarks(*(values[heads] for values in self))


class Solid(NamedTuple):
    """A head in 3D."""

    shape: Tensor  # (K, 3)
    noise: Tensor  # (K,): how far each landmark usually is from its place
    normals: Tensor  # (K, 4): the log-odds that it shows, as a linear function of the direction to the camera

    @classmethod
    def recover(cls, landmarks: Landmarks, mirror: list[int], turns: Tensor, eyes: Sequence[int] = ()) -> Self:
        """With each landmark's `mirror` partner, and a rough yaw (N,) of each head to start from.

        The right and left of the `eyes` look 45° aside. That holds the scale of the turns where little else does.
        """
        points, weights = landmarks.points, landmarks.weights
        level = torch.tensor(to_matrices(np.outer(turns.numpy(), [1, 0, 0])), dtype=torch.float32)
        poses, trust = Pose(level, torch.ones(len(points)), torch.zeros(len(points), 2)), weights
        shape, balance = torch.zeros(len(mirror), 3), rarity(turns)[:, None]  # the few side views tell the depth
        for _ in range(ROUNDS):
            shape = triangulate(points, trust * balance, poses, shape, mirror)
            misses = (poses.place(shape)[..., :2] - points).norm(dim=-1)
            total, count = (weights * misses.clamp(max=0.4)).sum(0), weights.sum(0)
            noise = 0.7 * (total + total[mirror] + 0.4) / (count + count[mirror] + 1) + LEAST_NOISE
            solid = cls(shape, noise, _normals(landmarks, poses.rotation, mirror))
            solid.normals[list(eyes)] = torch.tensor(EYE_NORMALS)[: len(eyes)]
            trust = solid.trust(landmarks, poses)
            poses, _ = solid._weigh(landmarks, trust)
        return solid

    def find(self, landmarks: Landmarks) -> tuple[Pose, Tensor]:
        """Each head's pose, and how far that may be off (N,), in degrees."""
        poses, spread = self._weigh(landmarks, landmarks.weights / (self.noise + 0.05).square())
        for _ in range(2):
            poses, spread = self._weigh(landmarks, self.trust(landmarks, poses))
        return poses, spread

    def trust(self, landmarks: Landmarks, poses: Pose) -> Tensor:
        """Each landmark's precision (N, K), as Student's t gives it: one that is far off counts little."""
        misses = (poses.place(self.shape)[..., :2] - landmarks.points).square().sum(-1)
        return landmarks.weights * 5 / (3 * self.noise.square() + misses)

    def _weigh(self, landmarks: Landmarks, trust: Tensor) -> tuple[Pose, Tensor]:
        """The mean pose over all viewpoints. At each, the best size, roll and shift are one complex regression."""
        cameras, total = _cameras(), trust.sum(1, keepdim=True) + 1e-6
        drawn = torch.view_as_complex((self.shape @ cameras[:, :2].mT).contiguous()).T  # (K, V)
        points, shares = torch.view_as_complex(landmarks.points.contiguous()), trust / total
        centre, middle = (shares * points).sum(1, keepdim=True), shares.to(drawn.dtype) @ drawn
        extent = (shares @ drawn.abs().square() - middle.abs().square()).clamp(min=1e-5)
        factor = (shares * (points - centre)) @ drawn.conj() / extent
        size = factor.abs() + 1e-6
        cos, sin = factor.real / size, factor.imag / size
        odds = total.clamp(max=SHARPEST) / 2 * extent * size.square()

        shows = SURPRISE + (1 - 2 * SURPRISE) * (self.normals @ F.pad(-cameras[:, 2], (0, 1), value=1).T).sigmoid()
        odds += landmarks.seen @ shows.log() + landmarks.hidden @ (1 - shows).log()
        tilt = sin * cameras[:, 0, 0] + cos * cameras[:, 1, 0]  # of the line from ear to ear
        odds -= 2 * (1 + tilt.square() / (3 * TILT**2)).log() + 2 * (1 + size.log().square() / (3 * SIZE**2)).log()
        odds -= cameras[:, 2, 1].square() / (2 * NOD**2)
        chances = (odds - odds.amax(1, keepdim=True)).clamp(min=-40).softmax(1)  # denormal numbers are slow

        across, down = ((chances * part) @ cameras[:, :2].flatten(1) for part in (cos, sin))
        mean = torch.stack([across[:, :3] - down[:, 3:], down[:, :3] + across[:, 3:], chances @ cameras[:, 2]], 1)
        left, values, right = torch.linalg.svd(mean)
        left[:, :, 2] *= (left @ right).det()[:, None]
        rotations, sizes = left @ right, (chances * size).sum(1)
        placed = sizes[:, None, None] * self.shape @ rotations[:, :2].mT
        shifts = (shares[..., None] * (landmarks.points - placed)).sum(1)
        return Pose(rotations, sizes, shifts), (3 - values.sum(1)).clamp(min=0).sqrt().rad2deg()


def rarity(turns: Tensor) -> Tensor:
    """Weights (N,) with a mean of 1, under which heads with these `turns` (N,) show every side about as often."""
    bands = (turns.abs().clamp(max=79) / 20).long()
    weights = 1 / bands.bincount()[bands].clamp(min=12)
    return weights / weights.mean()


@cache
def _cameras() -> Tensor:
    """Rotations (V, 3, 3) that show a head from all around, but for its back and its poles."""
    yaw, pitch = np.mgrid[-WIDEST_TURN : WIDEST_TURN + 1 : STEP, -STEEPEST : STEEPEST + 1 : STEP].reshape(2, -1)
    return torch.tensor(to_matrices(np.stack([yaw, pitch, 0 * yaw], 1)), dtype=torch.float32)


def _normals(landmarks: Landmarks, rotations: Tensor, mirror: list[int]) -> Tensor:
    """(K, 4), by logistic regression on the heads and on their mirror images."""
    towards = F.pad(torch.cat([-rotations[:, 2], -rotations[:, 2] * torch.tensor(MIRROR)]), (0, 1), value=1)
    seen, hidden = (torch.cat([values, values[:, mirror]]).T for values in (landmarks.seen, landmarks.hidden))
    normals, products = torch.zeros(len(mirror), 4), (towards[:, :, None] * towards[:, None]).flatten(1)
    ridge = 5e-4 * (seen + hidden).sum(1, keepdim=True) + 0.01  # or the edge would harden where it started
    for _ in range(6):
        shows = (normals @ towards.T).sigmoid()
        curvature = ((seen + hidden) * shows * (1 - shows) @ products).view(-1, 4, 4) + ridge[..., None] * torch.eye(4)
        normals += torch.linalg.solve(curvature, (seen * (1 - shows) - hidden * shows) @ towards - ridge * normals)
    return normals
