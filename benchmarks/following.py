"""What following heads through a video changes, against searching every frame.

python benchmarks/following.py --model faces-small VIDEO...

Distances are in % of a head's width, over the points that are seen. Jitter is how far a point lies from the middle
of its places in the frames before and after, so it includes real changes of speed.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import zoo
from zoo.geometry.boxes import iou, sides
from zoo.pipeline.base import Pipeline
from zoo.visibility import VISIBLE

SAME_HEAD = 0.5  # intersection over union


def same_heads(first: zoo.Faces, *others: zoo.Faces) -> Iterator[tuple[np.ndarray, float]]:
    """For each head that is in all, the points (frames, K, 2) that all see, and its width."""
    for face in first:
        overlaps = [iou(face.boxes, other.boxes)[0] for other in others]
        if all(overlap.max(initial=0) > SAME_HEAD for overlap in overlaps):
            views = [face, *(other[overlap.argmax()] for other, overlap in zip(others, overlaps, strict=True))]
            seen = np.all([view.scores[0] >= VISIBLE for view in views], 0)
            yield np.array([view.points[0, seen] for view in views]), float(sides(face.boxes[0]))


def jitter(video: list[zoo.Faces]) -> float:
    heads = (head for frames in zip(video[1:], video, video[2:], strict=False) for head in same_heads(*frames))
    return 100 * np.hstack([np.hypot(*(now - (a + b) / 2).T) / side for (now, a, b), side in heads]).mean()


def compare(model: Pipeline, path: Path) -> None:
    videos = {}
    for name, options in (("searched", {"every_frame": True}), ("followed", {}), ("smoothed", {"smooth": 0.06})):
        start = time.process_time()
        videos[name] = video = list(model.annotate_video(path, **options))
        taken = 1000 * (time.process_time() - start) / len(video)
        tracks = Counter(track for faces in video for track in np.asarray(faces.tracks).tolist())
        print(f"{path.name}, {name}: {taken:.1f} ms of CPU a frame; jitter {jitter(video):.2f};", end=" ")
        print("frames in each track:", *tracks.values())
    both = [head for frames in zip(videos["searched"], videos["followed"], strict=True) for head in same_heads(*frames)]
    gaps = 100 * np.hstack([np.hypot(*(searched - followed).T) / side for (searched, followed), side in both])
    searched, followed = (sum(map(len, videos[name])) for name in ("searched", "followed"))
    print(f"  heads: {searched} searched, {followed} followed, {len(both)} in both;", end=" ")
    print("their points differ by a median of {:.2f}, and 95% by under {:.2f}".format(*np.quantile(gaps, (0.5, 0.95))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--model", default="faces-small")
    args = parser.parse_args()
    loaded = zoo.from_pretrained(args.model)
    for given in args.videos:
        compare(loaded, given)
