"""What a fit says of itself: each point's cross-validated error, and the labels that look wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.models.faces_scheme import Scheme

FAR, UNUSUAL = 0.15, 4  # a label that is wrong is off by so many box widths, and so many times its point's median
SWAPPED, BETTER = 0.06, 0.5  # swapped labels are off by so many box widths, and by this share of that when put back
SURE = 0.5  # the score of a guess that may contradict a label
LISTED = 20


class PointError(NamedTuple):
    """The mean distance from a label to the guess of a decoder that had not seen its subject."""

    pixels: float
    share: float  # of the box's width


class Doubt(NamedTuple):
    photo: str
    names: tuple[str, ...]
    cause: str

    def __str__(self) -> str:
        return f"{self.photo}: {', '.join(self.names)} {self.cause}"


class Report(NamedTuple):
    subjects: int
    is_head: bool
    errors: dict[str, PointError]  # without the points that were labelled too rarely to tell
    doubts: tuple[Doubt, ...] = ()  # they name the user's photos, so they are not saved with the model

    def __str__(self) -> str:
        kind = ("head" if self.is_head else "subject") + "s" * (self.subjects != 1)
        lines = [f"Fitted to {self.subjects:,} {kind}" + ("." if self.is_head else ", with a finder of their own.")]
        lines += ["Cross-validated error:" if self.errors else "Label more of them to have the error measured."]
        width = max(map(len, self.errors), default=0)
        lines += [
            f"  {name:<{width}}  {error.pixels:6.1f} px  {100 * error.share:5.1f}% of the box"
            for name, error in self.errors.items()
        ]
        if self.doubts:
            lines += ["Check these labels:", *(f"  {doubt}" for doubt in self.doubts[:LISTED])]
            lines += [f"  and {len(self.doubts) - LISTED} more"] * (len(self.doubts) > LISTED)
        return "\n".join(lines)


def point_errors(gaps: np.ndarray, sides: np.ndarray) -> list[PointError | None]:
    """From `gaps` (S, K) in box widths, NaN where not measured, and the boxes' `sides` (S,)."""
    return [
        PointError(round(float(np.nanmean(gap * sides)), 2), round(float(np.nanmean(gap)), 4))
        if np.isfinite(gap).any()
        else None
        for gap in gaps.T
    ]


def doubts(
    photos: Sequence[str], labels: np.ndarray, guesses: np.ndarray, scores: np.ndarray, scheme: Scheme
) -> tuple[Doubt, ...]:
    """From each subject's visible `labels` and `guesses` (S, K, 2) in box widths, and the guesses' `scores` (S, K)."""
    partners, own = np.array(scheme.mirror), np.arange(len(scheme.names))
    offsets = labels - guesses[:, own], labels - guesses[:, partners]
    gaps, crossed = (np.linalg.norm(one, axis=-1) for one in offsets)
    usual = np.ma.median(np.ma.masked_invalid(gaps), 0).filled(np.inf)
    swapped = (partners >= 0) & (gaps > np.maximum(SWAPPED, 2 * usual)) & (crossed < BETTER * gaps)
    swapped &= (swapped | np.isnan(gaps))[:, partners] & (scores[:, partners] > SURE)
    far = ~swapped & (gaps > np.maximum(FAR, UNUSUAL * usual)) & (scores > SURE)
    return tuple(
        Doubt(photo, tuple(np.array(scheme.names)[marked[row]].tolist()), cause)
        for marked, cause in ((swapped, "may be on the wrong side"), (far, "may be misplaced"))
        for row, photo in enumerate(photos)
        if marked[row].any()
    )
