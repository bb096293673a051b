"""The titles of a table of faces, in the CSV and in pandas."""

from collections.abc import Sequence
from itertools import compress

BOX, ANGLES = ("x0", "y0", "x1", "y1"), ("yaw", "pitch", "roll")
COLUMNS = ("file", "frame", "time", "face", "track", "status", *BOX, "box_score", *ANGLES)
OPTIONAL = ("angle_score", "kind")  # only in the table of a model that gives them


def titles_for(names: Sequence[str], optional: Sequence[str] = ()) -> list[str]:
    return [*COLUMNS, *optional, *(column for name in names for column in point_columns(name))]


def optional_columns(angle_scores: bool, kinds: bool) -> list[str]:
    return list(compress(OPTIONAL, (angle_scores, kinds)))


def point_columns(name: str) -> tuple[str, str, str]:
    """For a point's x, y and score. box_score and angle_score are the head's, whatever the points' names."""
    return f"{name}_x", f"{name}_y", f"{name}_score" + "_of_point" * (name.lower() in ("box", "angle"))
