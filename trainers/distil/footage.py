"""The pictures of a folder of photos and videos, or of one video, that a teacher will label."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trainers.faces.labels import Photo
from trainers.sampling import from_each_folder
from zoo.errors import InputError
from zoo.jobs.inputs import list_inputs
from zoo.media.listing import LeftOut
from zoo.media.video import frames, is_video, length

FEWEST = 20  # pictures in all


class Footage:
    def __init__(self, path: Path, limit: int) -> None:
        """At most `limit` pictures, shared evenly among the subfolders and the videos. Nothing is decoded yet."""
        if not path.exists():
            raise InputError(f"{path}: no such folder or video")
        files = list(map(Path, list_inputs([path], LeftOut())))
        videos = {file: length(file).frames for file in files if is_video(file)}
        photos = from_each_folder([file for file in files if file not in videos])
        *shares, stills = _shares([*videos.values(), len(photos)], limit)
        self.photos = photos[:stills]
        self.frames = {
            video: set(np.linspace(0, count - 1, share).round().astype(int).tolist())
            for (video, count), share in zip(videos.items(), shares, strict=True)
        }

    def __len__(self) -> int:
        return len(self.photos) + sum(map(len, self.frames.values()))

    def read(self, held_back: float) -> Iterator[tuple[Photo, bool]]:
        """Each picture, and whether it is held back. Of a video that is its end, since near frames are alike."""
        for number, path in enumerate(self.photos, 1):
            try:
                yield Photo.read(path), int(number * held_back) > int((number - 1) * held_back)
            except InputError as error:
                print(f"Left out {error}", file=sys.stderr)
        for video, wanted in self.frames.items():
            last = max(wanted, default=0) * (1 - held_back)
            try:
                for frame in (frame for frame in frames(video) if frame.index in wanted):
                    image = frame.image()
                    yield (
                        Photo(video, hashlib.sha256(image.tobytes()).hexdigest(), image.size, kept=image),
                        frame.index > last,
                    )
            except InputError as error:
                print(f"Left out the rest of {error}", file=sys.stderr)


def require_enough(footage: list[Footage]) -> None:
    if (count := sum(map(len, footage))) < FEWEST:
        raise InputError(f"{count} photos or frames are too few: it takes {FEWEST}, and a few hundred do better")


def _shares(counts: list[int], limit: int) -> list[int]:
    """As even as the `counts` allow, and no more than `limit` together."""
    shares = [0] * len(counts)
    for done, index in enumerate(np.argsort(counts).tolist()):
        shares[index] = min(counts[index], (limit - sum(shares)) // (len(counts) - done))
    return shares
