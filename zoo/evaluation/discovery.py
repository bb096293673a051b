"""Forward and backward error of a model's own landmarks, after Mallis et al."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo.errors import InputError
from zoo.evaluation.labelled import PointScheme, located
from zoo.formats.imagefolder import Row
from zoo.pipeline.base import Pipeline

RIDGE = 1e-3  # relative to the largest entry of XᵀX
MOST_MISSING = 0.2  # a landmark that is missing from this share of the first set is not used forwards


class Discovery(NamedTuple):
    forward: np.ndarray  # the NME of each labelled point, regressed from the landmarks
    backward: np.ndarray  # the NME of each landmark, regressed from the labelled points
    missing: float
    mean_shape: float

    def figures(self) -> dict[str, float]:
        means = {"forward": self.forward.mean(), "backward": self.backward.mean(), "points": len(self.backward)}
        return means | {"missing": self.missing, "mean_shape": self.mean_shape}

    def plot(self, path: Path) -> None:
        """The paper's cumulative curves: the mean error of the n best points, against n."""
        try:
            from matplotlib.figure import Figure
        except ImportError:
            raise InputError("plots need matplotlib: pip install matplotlib") from None

        figure = Figure((9, 3.6), layout="constrained")
        curves = (("Forward", self.forward, "labelled points"), ("Backward", self.backward, "discovered landmarks"))
        for axes, (title, errors, label) in zip(figure.subplots(1, 2), curves, strict=True):
            counts = np.arange(1, len(errors) + 1)
            axes.plot(counts, np.sort(errors).cumsum() / counts, marker=".")
            axes.set(title=title, xlabel=f"Number of {label}", ylabel="NME, %", ylim=(0, None))
            axes.locator_params("x", integer=True)
        figure.savefig(path)


def discovery_error(model: Pipeline, fit: list[Row], test: list[Row]) -> Discovery:
    """The regressors learn on `fit`, and are measured on `test`."""
    if not model.names:
        raise InputError(f"a {model.config.method} model has no landmarks to measure; selftrain-human has")
    return compare(located(model, fit), located(model, test), PointScheme(fit, test))


def compare(found_fit: np.ndarray, found: np.ndarray, scheme: PointScheme) -> Discovery:
    """Landmarks (N, K, 2) on both sets of `scheme`, NaN where missing."""
    present, labels = np.isfinite(found_fit[..., 0]), complete(scheme.fit)
    usual = 1 - present.mean(0) < MOST_MISSING
    forward = regress(complete(found_fit[:, usual]), labels, found[:, usual])
    backward = np.full(found.shape, np.nan)
    for index in np.flatnonzero(present.any(0)):
        rows = present[:, index]
        backward[:, index] = regress(labels[rows], found_fit[rows, index, None], scheme.test)[:, 0]
    errors = (scheme.errors(forward, scheme.test), scheme.errors(backward, found))
    return Discovery(*errors, float(np.isnan(found).mean()), scheme.mean_shape_error)


def regress(inputs: np.ndarray, outputs: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """A ridge regression from points (N, K, 2) to points (N, L, 2), at `queries`, whose gaps count as the mean."""
    x, y, queries = (values.reshape(len(values), 2 * values.shape[1]) for values in (inputs, outputs, queries))
    x, queries = x - x.mean(0), np.nan_to_num(queries - x.mean(0))
    gram = x.T @ x
    weights = np.linalg.solve(gram + (RIDGE * gram.max(initial=0) + 1e-12) * np.eye(len(gram)), x.T @ (y - y.mean(0)))
    return (queries @ weights + y.mean(0)).reshape(len(queries), -1, 2)


def complete(points: np.ndarray) -> np.ndarray:
    """`points` (N, K, 2) with their NaNs filled by singular value thresholding. Known values stay."""
    matrix = points.reshape(len(points), 2 * points.shape[1])
    gaps = np.isnan(matrix)
    if not gaps.any():
        return points
    mean = np.nanmean(matrix, 0)
    filled = np.nan_to_num(matrix - mean)
    for share in np.geomspace(0.5, 0.005, 200):
        left, values, right = np.linalg.svd(filled, full_matrices=False)
        filled[gaps] = (left * np.maximum(values - share * values[0], 0) @ right)[gaps]
    return np.where(gaps, filled + mean, matrix).reshape(points.shape)
