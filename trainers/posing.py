"""Every training face's pose relative to an origin image, and new views of the frontal ones."""

from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from trainers.boxes import Crops
from trainers.recipe import Recipe
from trainers.rendering import DEPTH_CELLS, depth_between, render, turned
from trainers.structure import Structure, recover
from trainers.teachers.depth import DepthModel
from zoo.errors import InputError
from zoo.fitting.augment import CONTEXT
from zoo.geometry.rotations import degrees_apart, to_angles, to_matrices
from zoo.nn.matching import sample
from zoo.nn.rigid import Pose

FRONTAL = 25  # degrees of yaw


class PoseRecipe(Recipe):
    ABOUT_DATA = (*Recipe.ABOUT_DATA, "origin")

    origin: tuple[str, ...] = ()  # file names of training photos whose mean pose is zero; by default a typical one
    depth: str | None = None  # a depth model's Hub id or folder; otherwise depth comes from the learned shape
    rendered: float = Field(0.25, ge=0, lt=1)  # the share of views that are rotated and rendered
    widest_turn: tuple[float, float] = (50, 20)  # of a rendered view, in degrees of yaw and pitch


class Posed(NamedTuple):
    shape: Tensor  # (K, 3), at the origin's pose
    rotations: Tensor  # (N, 3, 3)
    placed: Tensor  # (N, K, 3), the shape on each face
    fit: Tensor  # (N,), from 0 to 1: how well the shape explains the face's landmarks

    @classmethod
    def estimate(
        cls, points: Tensor, weights: Tensor, mirror: list[int] | None, origin: list[int], depths: Tensor | None
    ) -> Self:
        """From landmarks `points` (N, K, 2) with `weights` (N, K). `origin` holds image numbers, or none."""
        return cls.of(recover(points, weights, mirror), points, weights, mirror is not None, origin, depths)

    @classmethod
    def of(
        cls,
        found: Structure,
        points: Tensor,
        weights: Tensor,
        symmetric: bool,
        origin: list[int],
        depths: Tensor | None,
    ) -> Self:
        """The same, where a structure has been `found` in those landmarks."""
        shape, poses, noise = found
        if depths is not None:  # the paper's Eq. 10: align the lifted landmarks in 3D
            lifted = sample(calibrated(depths, poses.place(shape)), points / CONTEXT)
            poses = Pose.between(shape, torch.cat([points, lifted], -1), weights / noise.square())
        placed = poses.place(shape)
        agreement = 1 / (1 + ((placed[..., :2] - points).norm(dim=-1) / (2 * noise)).square())
        rest = _rest(poses.rotation.double().numpy(), origin, symmetric)
        return cls(shape @ rest.T, poses.rotation @ rest.T, placed, (agreement * weights).mean(1) / weights.mean())

    @property
    def yaws(self) -> np.ndarray:
        return to_angles(self.rotations.cpu().numpy())[:, 0]

    def frontal(self) -> np.ndarray:
        """Each face's chance (N,) to be rendered anew."""
        odds = self.fit.cpu().numpy().astype(float) ** 2 * (np.abs(self.yaws) < FRONTAL) + 1e-9
        return odds / odds.sum()


class Rendered(NamedTuple):
    crops: Tensor  # uint8 (M, S, S, 3)
    points: Tensor  # (M, K, 2)
    rotations: Tensor  # (M, 3, 3)


def depth_maps(recipe: PoseRecipe, crops: Tensor, device: torch.device) -> Tensor | None:
    return DepthModel(recipe.depth, device)(crops, DEPTH_CELLS) if recipe.depth else None


def named_faces(files: tuple[str, ...], faces: Crops) -> list[int]:
    for name in files:
        if faces.names.count(name) != 1:
            raise InputError(
                f"{name}: the recipe needs one training face from this file, and there are {faces.names.count(name)}"
            )
    return [faces.names.index(name) for name in files]


def calibrated(depths: Tensor, placed: Tensor) -> Tensor:
    """A depth model's maps (N, 1, H, W), each scaled and shifted to agree with its face's `placed` shape (N, K, 3)."""
    theirs, ours = sample(depths, placed[..., :2] / CONTEXT)[..., 0], placed[..., 2]
    spread, middle = theirs - theirs.mean(1, keepdim=True), theirs.mean(1)[:, None, None, None]
    scale = (spread * ours).sum(1) / (spread.square().sum(1) + 1e-9)
    return ((depths - middle) * scale[:, None, None, None]).clamp(-1, 1) + ours.mean(1)[:, None, None, None]


def new_views(
    crops: Tensor,
    points: Tensor,
    posed: Posed,
    depths: Tensor | None,
    turns: np.ndarray,
    chosen: Tensor,
    device: torch.device | None = None,
) -> Rendered:
    """The `chosen` (M,) of all `crops` and their `points` (N, K, 2 or 3), turned by `turns` (M, 3) degrees.

    The new crops are drawn on `device`, and stay there.
    """
    placed, matrices = posed.placed[chosen].cpu(), torch.from_numpy(to_matrices(turns)).float()
    depth = depth_between(placed) if depths is None else calibrated(depths[chosen], placed)
    points, pivots = points[chosen].cpu(), placed.mean(1, keepdim=True) + torch.tensor([0, 0, 0.15])
    if points.shape[-1] == 2:
        points = torch.cat([points, sample(depth, points / CONTEXT)], -1)
    rotations = matrices @ posed.rotations[chosen].cpu()
    pictures = render(*(part.to(device) for part in (crops[chosen], depth, matrices, pivots)))
    return Rendered(pictures, turned(points, matrices, pivots)[..., :2], rotations)


def random_turns(recipe: PoseRecipe, count: int, rng: np.random.Generator) -> np.ndarray:
    """Angles (count, 3)."""
    return rng.uniform(-1, 1, (count, 3)) * [*recipe.widest_turn, 0]


def _rest(rotations: np.ndarray, origin: list[int], symmetric: bool) -> Tensor:
    """The origin's rotation (3, 3). A symmetric shape settles yaw and roll by itself, and better than one photo."""
    angles = to_angles(rotations)
    if not origin:
        typical = np.median(angles[np.abs(angles[:, 0]).argsort()[: max(1, len(angles) // 2)]], 0)
        origin = [int(degrees_apart(rotations, to_matrices(typical)).argmin())]
    return torch.from_numpy(to_matrices(angles[origin].mean(0) * ([0, 1, 0] if symmetric else 1))).float()
