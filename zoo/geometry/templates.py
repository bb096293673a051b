"""The typical layout of a scheme's points, from which follow a box and a roll for any subject with those points."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from zoo.geometry.boxes import boxes_at

ROOM = 1.15  # a box's side, in extents of the typical layout
RIGID = 0.1  # the share of a typical subject's variance that may be left after turning the layout onto it
ROUNDS = 6


class Template(NamedTuple):
    points: np.ndarray  # (K, 2), upright, in a box from -1 to 1
    turns: bool  # whether subjects are this layout at any roll, as one seen from above is

    @classmethod
    def of(cls, subjects: np.ndarray) -> Self:
        """From `subjects` (N, K, 2), NaN where not labelled. Upright is how they lie on average."""
        shapes = as_complex(subjects[np.isfinite(subjects[..., 0]).sum(1) > 1])
        if not len(shapes):
            return cls(np.zeros(subjects.shape[1:]), False)
        layout, turned, misfit = _mean_layout(shapes, turns=True)
        if not (turns := misfit < RIGID):
            layout, turned, _ = _mean_layout(shapes, turns=False)
        return cls(_boxed(layout * np.exp(1j * np.angle(np.sum(turned / np.abs(turned))))), turns)

    def symmetric(self, mirror: Sequence[int]) -> Self:
        """Turned, as little as may be, so that its mirror image is upright too. `mirror` has each point's partner."""
        reflected = np.where(np.array(mirror)[:, None] < 0, np.nan, self.points[list(mirror)] * (-1, 1))
        if not (self.turns and np.isfinite(reflected).any()):
            return self
        twist = self.frame(reflected, np.ones(len(mirror)), 2)[1]
        return type(self)(_boxed(as_complex(self.points) * np.exp(0.5j * np.radians(twist))), True)

    def frame(self, points: np.ndarray, weights: np.ndarray, side: float) -> tuple[np.ndarray, float]:
        """The box (4,) and the roll of a subject's `points` (K, 2). `side` serves where they do not tell a size."""
        layout = as_complex(self.points)
        factor, shift = _placement(layout, as_complex(points), weights, self.turns, side / 2)
        return boxes_at(as_points(shift), np.array(2 * abs(factor))), float(np.angle(factor, deg=True))


def as_complex(points: np.ndarray) -> np.ndarray:
    """(..., 2) → x + iy, which one factor scales and turns."""
    return points[..., 0] + 1j * points[..., 1]


def as_points(places: np.ndarray | complex) -> np.ndarray:
    return np.stack([np.real(places), np.imag(places)], -1)


def _boxed(layout: np.ndarray) -> np.ndarray:
    points = as_points(layout)
    points -= (points.min(0) + points.max(0)) / 2
    return points / (ROOM * np.abs(points).max() or 1)


def _placement(
    layout: np.ndarray, shape: np.ndarray, weights: np.ndarray, turns: bool, scale: float = 1.0
) -> tuple[complex, complex]:
    """The factor and the shift that give `layout` (K,) the centre, the spread and perhaps the roll of `shape` (K,)."""
    known = np.isfinite(shape) & np.isfinite(layout)
    layout, shape, weights = layout[known], shape[known], weights[known] + 1e-9
    start, end = np.average(layout, weights=weights), np.average(shape, weights=weights)
    spreads = [np.average(np.abs(offsets) ** 2, weights=weights) ** 0.5 for offsets in (layout - start, shape - end)]
    factor: complex = scale
    if min(spreads) > 1e-6:
        moment = np.sum(weights * np.conj(layout - start) * (shape - end))
        factor = spreads[1] / spreads[0] * np.exp(1j * np.angle(moment) * turns)
    return factor, end - factor * start


def _mean_layout(shapes: np.ndarray, turns: bool) -> tuple[np.ndarray, np.ndarray, float]:
    """Procrustes' mean (K,) of `shapes` (N, K), the factors that place it on them, and the misfit of most of them."""
    layout, alike = shapes[np.isfinite(shapes).sum(1).argmax()], np.ones(shapes.shape[1])
    for _ in range(ROUNDS):
        near = shapes[np.isfinite(shapes + layout).any(1)]
        factors, shifts = np.array([_placement(layout, shape, alike, turns) for shape in near]).T
        aligned = np.ma.masked_invalid((near - shifts[:, None]) / factors[:, None])
        layout = aligned.mean(0).filled(np.nan)
    misfits = np.ma.masked_invalid(np.abs(aligned - layout) ** 2).mean(1) / (np.nanvar(layout) + 1e-9)
    return np.where(np.isnan(layout), np.nanmean(layout), layout), factors, float(np.quantile(misfits.filled(0), 0.8))
