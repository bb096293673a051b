"""Points that are drawn towards a likely shape, each as far as it is unsure."""

import numpy as np

from zoo.geometry.templates import as_complex

BENDING = 0.025  # in a view's coordinates: of the smooth changes of shape that the labels did not show
TRUST = 0.4  # a point's variance, as a share of that of its heatmap
OWN = 0.008  # how far a point moves by itself


def shape_modes(points: np.ndarray, expected: np.ndarray, count: int) -> np.ndarray:
    """The `count` main ways (2K, count) in which `points` (N, K, 2), NaN where unknown, stray from `expected`."""
    known = np.isfinite(points).reshape(len(points), -1)
    strays = np.nan_to_num(points - expected).reshape(known.shape) / np.sqrt(known.sum(0).clip(1))
    places = as_complex(expected.mean(0))
    gaps = np.abs(places[:, None] - places) ** 2
    bending = BENDING**2 * (4 * np.exp(-gaps / 0.5) + np.exp(-gaps / 0.08))
    variances, directions = np.linalg.eigh(strays.T @ strays + np.kron(bending, np.eye(2)))
    return (directions * np.sqrt(variances.clip(0)))[:, -count:]


def likeliest_shape(points: np.ndarray, spreads: np.ndarray, expected: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """The posterior mean (K, 2), given `points` (K, 2) from heatmaps with the second moments `spreads` (K, 2, 2)."""
    strays, modes = (points - expected)[..., None].astype(float), modes.reshape(len(points), 2, -1)
    precisions = np.linalg.inv(TRUST * spreads.astype(float) + OWN**2 * np.eye(2))
    weighted = (precisions @ modes).reshape(-1, modes.shape[2]).T
    system = weighted @ modes.reshape(-1, modes.shape[2]) + np.eye(modes.shape[2])
    shared = modes @ np.linalg.solve(system, weighted @ strays.reshape(-1, 1))
    return expected + (shared + OWN**2 * precisions @ (strays - shared))[..., 0]
