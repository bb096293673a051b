"""How much noise self-training's first stage bears, after the study in Mallis et al.'s supplement.

It starts from true points mixed with random ones, and from random weights; the teacher gives the first descriptors.
The models are thrown away. FOLDER is an image folder with the 68 iBUG `points`.

python benchmarks/robustness.py FOLDER [STEPS]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import normalized_mutual_info_score
from torch import Tensor

from trainers.loop import train
from trainers.selftrain.method import SelfTrainMethod
from trainers.selftrain.recipe import SelfTrainRecipe
from trainers.teachers.keypoints import Keypoints, corners
from zoo.evaluation.labelled import read_labelled
from zoo.geometry import to_crop

# Three on the nose and on the mouth, two on each eye and brow, and the chin.
LANDMARKS = [27, 31, 35, 48, 54, 57, 36, 39, 42, 45, 17, 21, 22, 26, 8]
JITTER, NEAR = 3 / 128, 0.09  # in crop coordinates; the first is 3 pixels of 256
SETTINGS = [(0.2, 100), (0.4, 100), (0.6, 100), (0.8, 100), (0.6, 15), (0.6, 30)]  # noise share, clusters
MOST = 24  # points on an image; the least is half of that


def quality(points: Tensor, truth: Tensor) -> dict[str, float]:
    """Of `points` (N, M, 2), a cluster in each column and NaN where it has none, against `truth` (N, 15, 2)."""
    gaps, present = (points[:, :, None] - truth[:, None]).norm(dim=-1).nan_to_num(9), points[..., 0].isfinite()
    precision, recall = (gaps.amin(2) < NEAR)[present].float().mean(), (gaps.amin(1) < NEAR).float().mean()
    nmi = normalized_mutual_info_score(gaps.argmin(2)[present], present.nonzero()[:, 1])
    return {"recall": float(recall), "f_measure": float(2 * precision * recall / (precision + recall)), "nmi": nmi}


def report(label: str, figures: dict[str, float], *keys: str) -> str:
    return f'"{label}": {json.dumps({key: round(figures[key], 2) for key in keys})}'


def study(folder: Path, steps: int, noise: float, clusters: int) -> None:
    labels = {Path(row.file_name).name: to_crop(row.numbered(), np.array(row.box)) for row in read_labelled(folder)}

    class Noisy(SelfTrainMethod):
        def starting_keypoints(self) -> Keypoints:
            self.truth = truth = torch.tensor(np.array([labels[name][LANDMARKS] for name in self.names])).float()
            counts = torch.randint(MOST // 2, MOST + 1, (len(truth), 1))
            slots, shuffled = torch.arange(MOST), truth.take_along_dim(torch.rand(len(truth), 15, 1).argsort(1), 1)
            true = shuffled[:, slots % 15] + JITTER * (2 * torch.rand(len(truth), MOST, 2) - 1) / 2**0.5
            is_true = slots < ((1 - noise) * counts).round().clamp(max=15)
            points = true.where(is_true[..., None], 0.8 * (2 * torch.rand_like(true) - 1))
            maps = self.boxed.teacher.boxes_of(self.crops)
            self.start = Keypoints.at(points, maps).only(slots < counts)
            self.generic = corners(self.crops, MOST, lambda _: maps).points
            return self.start

        def relabel(self, keypoints: Keypoints, last: bool) -> None:
            super().relabel(keypoints, last)
            if self.step == 0:
                self.first = quality(self.labels, self.truth) | {
                    "f_measure": quality(self.start.points, self.truth)["f_measure"]
                }
            if last:
                parts = [
                    report("start", self.first, "f_measure", "nmi"),
                    report("end", quality(self.labels, self.truth), "f_measure", "nmi"),
                    report("corners", quality(self.generic, self.truth), "recall"),
                ]
                print(f'{{"noise": {noise}, "clusters": {clusters}, {", ".join(parts)}}}', flush=True)

    sources = [{"species": "human", "path": str(folder)}]
    settings = {"steps": steps, "batch_size": 16, "learning_rate": 0.008, "rounds": 4, "stage_two": 0.01}
    with tempfile.TemporaryDirectory() as scratch:
        recipe = SelfTrainRecipe.model_validate({"sources": sources, "clusters": clusters, "outliers": 0} | settings)
        train(Noisy, recipe, None, Path(scratch), save_every=steps)


if __name__ == "__main__":
    for setting in SETTINGS:
        study(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 600, *setting)
