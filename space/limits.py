"""How much the Space takes. The page states these before an upload."""

from collections.abc import Sequence
from contextlib import suppress

from zoo import InputError
from zoo.media.frame import Length
from zoo.media.video import is_video, length

MAX_FILES, MAX_MEGABYTES = 200, 100
MAX_FRAMES, MAX_SECONDS = 1800, 60  # of all videos together
MAX_NAMES, MAX_LABELLED = 100, 300  # in Teach: points, and heads to fit to
TOO_MUCH = (
    f"This page takes up to {MAX_FILES} files, and {MAX_SECONDS} seconds or {MAX_FRAMES:,} frames of video. "
    "For more, use the command: zoo annotate."
)


def check_amount(files: Sequence[str]) -> None:
    if not files:
        raise InputError("Add some photos first.")
    if len(files) > MAX_FILES:
        raise InputError(TOO_MUCH)
    lengths = [length_of(file) for file in files if is_video(file)]
    if sum(part.frames for part in lengths) > MAX_FRAMES or sum(part.seconds for part in lengths) > MAX_SECONDS:
        raise InputError(TOO_MUCH)


def length_of(file: str) -> Length:
    """A photo counts as one frame, and so does a file that cannot be read: it gets its error later."""
    with suppress(InputError):
        if is_video(file):
            return length(file)
    return Length(1, 0)
