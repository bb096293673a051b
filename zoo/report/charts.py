"""The shapes of the page's charts, each in a box that runs from 0 to 1,000 across and from 0 to 100 down."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 1000, 100
BINS, COLUMNS = 36, 250  # of a histogram, and of a line over time


class Chart(NamedTuple):
    title: str
    note: str
    paths: list[str]  # for SVG
    across: list[str]  # the labels of evenly spaced ticks, from the left
    up: list[str]  # likewise, from the top


def histogram(title: str, values: np.ndarray, low: float, high: float, unit: str = "", decimals: int = 0) -> Chart:
    """`values` (N,) past `low` or `high` count in the outermost bars."""
    values = values[np.isfinite(values)]
    counts = np.histogram(values.clip(low, high), BINS, (low, high))[0]
    heights, step = np.where(counts, np.maximum(1.5, HEIGHT * counts / max(1, int(counts.max()))), 0), WIDTH / BINS
    bars = "".join(
        f"M{at * step:.0f} {HEIGHT}v-{tall:.1f}h{0.9 * step:.0f}v{tall:.1f}z" for at, tall in enumerate(heights)
    )
    least, median, most = (
        f"{value:,.{decimals}f}{unit}" for value in np.percentile(values if len(values) else [0], [5, 50, 95])
    )
    ticks = [f"{tick:,g}{unit}" for tick in np.linspace(low, high, 5)]
    return Chart(title, f"median {median}; 90% in {least} to {most}", [bars], ticks, [f"{counts.max():,}", "0"])


def angle_limit(angles: np.ndarray) -> int:
    """The first round bound that holds them."""
    return next((limit for limit in (30, 60, 90, 120) if not (np.abs(angles) > limit).any()), 180)


def over_time(title: str, note: str, frames: np.ndarray, times: np.ndarray, angles: np.ndarray) -> Chart:
    """A line for each of `angles` (T, 3), at sorted `frames` (T,) and their `times` (T,), which may be NaN."""
    timed, limit = np.isfinite(times).all() and (np.diff(times) >= 0).all(), angle_limit(angles)
    clock = times if timed else frames
    across = (clock - clock[0]) / (clock[-1] - clock[0] or 1)
    ticks = np.linspace(clock[0], clock[-1], 5)
    labels = _clock_labels(ticks.tolist()) if timed else [f"frame {tick:,.0f}" for tick in ticks]
    paths = [_line(frames, across, 0.5 - angle / (2 * limit), 0.5 * 180 / limit) for angle in angles.T]
    return Chart(title, note, paths, labels, [f"{limit}°", "0°", f"−{limit}°"])


def duration(seconds: float, decimals: int = 0) -> str:
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if minutes >= 60 else f"{minutes:.0f}"
    return f"{hours}:{rest:0{2 + decimals + bool(decimals)}.{decimals}f}"


def _clock_labels(ticks: Sequence[float]) -> list[str]:
    return [duration(tick, 0 if ticks[-1] - ticks[0] > 20 else 2) for tick in ticks]


def _line(frames: np.ndarray, across: np.ndarray, down: np.ndarray, half_turn: float) -> str:
    """Through the highest and lowest value in each column, so that no jump is averaged away.

    It breaks where the head was missing for a column or more, and where the angle wraps around.
    """
    known = np.isfinite(down)
    frames, across, down = frames[known], across[known], down[known]
    if not len(down):
        return ""
    column = (across * COLUMNS).astype(int)
    by_height = np.lexsort((down, column))
    ends = np.flatnonzero(np.diff(column[by_height], append=COLUMNS + 1))
    kept = np.unique(by_height[np.concatenate([[0], ends[:-1] + 1, ends])])
    gaps = (np.diff(frames) > 1) & (np.diff(across) >= 1 / COLUMNS)
    pieces = np.cumsum([0, *(gaps | (np.abs(np.diff(down)) > half_turn))])[kept]
    starts = np.diff(pieces, prepend=-1) > 0
    return "".join(
        f"M{x:.0f} {y:.1f}h0" if start else f"L{x:.0f} {y:.1f}"
        for start, x, y in zip(starts, across[kept] * WIDTH, down[kept] * HEIGHT, strict=True)
    )
