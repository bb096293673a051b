"""Which points are joined by a line in a drawing."""

from collections.abc import Sequence

Skeleton = tuple[tuple[int, int], ...]  # pairs of point indices

JOINED = (
    ("right_eye", "left_eye"),
    ("nose", "mouth"),
    ("mouth", "chin"),
    *(
        pair
        for side in ("right", "left")
        for pair in (
            (f"{side}_ear_tip", f"{side}_ear"),
            (f"{side}_ear", f"{side}_eye"),
            (f"{side}_eye", "nose"),
            (f"{side}_mouth_corner", "mouth"),
        )
    ),
)


def skeleton_of(names: Sequence[str]) -> Skeleton:
    """The lines of a face, between those of its points that `names` has."""
    return tuple((names.index(start), names.index(end)) for start, end in JOINED if start in names and end in names)
