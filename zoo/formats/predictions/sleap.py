"""SLEAP's .slp, with predicted instances. A video is named by its path; photos travel beside it, upright."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sleap_io as sio

from zoo.faces import Faces
from zoo.formats.bundle import Picture, gather
from zoo.formats.predictions.recordings import Recording
from zoo.visibility import VISIBLE

IMAGES = "images"

Frame = tuple[Any, int, Faces, Sequence[int] | None]  # SLEAP's video, the frame's number, its faces and their tracks


def write(recording: Recording, names: Sequence[str], folder: Path, home: Path) -> dict[str, Path]:
    skeleton = sio.Skeleton(list(names), list(recording.records[0].faces.skeleton), name="face")
    tracks = {
        number: sio.Track(f"track_{number}")
        for number in sorted({number for record in recording.records for number in record.tracks or ()})
    }

    def instances(faces: Faces, ids: Sequence[int] | None) -> Iterator[Any]:
        for row, (points, scores) in enumerate(zip(faces.points, faces.scores, strict=True)):
            track, present = tracks[ids[row]] if ids else None, (scores > 0) & np.isfinite(points).all(1)
            instance = sio.PredictedInstance.empty(skeleton, float(faces.box_scores[row]), track, tracking_score=0.0)
            marks = instance.points
            marks["xy"], marks["score"] = np.where(present[:, None], points, np.nan), scores
            marks["visible"] = present & (scores >= VISIBLE)
            yield instance

    frames = list(_of_video(recording) if recording.video else _of_photos(recording, folder, home))
    labelled = [sio.LabeledFrame(video, index, list(instances(faces, ids))) for video, index, faces, ids in frames]
    videos = list(dict.fromkeys(video for video, *_ in frames))
    labels = sio.Labels(labelled, videos, [skeleton], list(tracks.values()))
    sio.save_slp(labels, str(draft := folder / "draft.slp"), verbose=False)
    return {".slp": draft}


def _of_video(recording: Recording) -> Iterator[Frame]:
    """Frames without a face are there too, so that an array of them is as long as the video."""
    video = sio.Video(os.path.abspath(recording.video or ""))
    return ((video, record.frame or 0, record.faces, record.tracks) for record in recording.records)


def _of_photos(recording: Recording, folder: Path, home: Path) -> Iterator[Frame]:
    """To SLEAP, photos of one size are a video."""
    by_size = defaultdict[tuple[int, int], list[Picture]](list)
    for picture in gather(recording.records, folder / IMAGES):
        by_size[picture.size].append(picture)
    for (width, height), pictures in by_size.items():
        files = [str(home / IMAGES / picture.name) for picture in pictures]
        known = {"filename": files[0], "filenames": files, "shape": (len(files), height, width, 3), "grayscale": False}
        video = sio.Video(files, backend_metadata={"type": "ImageVideo", **known}, open_backend=False)
        yield from ((video, index, picture.faces, None) for index, picture in enumerate(pictures))
