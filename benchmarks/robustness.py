"""How much noise self-training's first stage bears, after the study in Mallis et al.'s supplement.

It starts from true points mixed with random ones, and from random weights; the teacher gives the first descriptors.
The models are thrown away. FOLDER is an image folder with the 68 iBUG `points`.

python benchmarks/robustness.py FOLDER [STEPS]
"""

import json
import statistics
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
from zoo.geometry.boxes import to_crop
from zoo.store.configs import SelfTrainConfig

# Three on the nose and on the mouth, two on each eye and brow, and the chin.
LANDMARKS = [27, 31, 35, 48, 54, 57, 36, 39, 42, 45, 17, 21, 22, 26, 8]
JITTER, NEAR = 3 / 128, 0.09  # in crop coordinates; the first is 3 pixels of 256
SETTINGS = [(0.2, 100), (0.5, 100), (0.8, 100), (0.5, 30), (0.5, 15)]  # noise share, clusters
DETECTED = 0.2  # the paper's threshold
MOST = 24  # points on an image; the least is half of that
# The nose's bridge is under two cells from the eyes' corners in the usual map, so this one is twice as fine.
FINE = {"model": {"encoder": {"down": SelfTrainConfig().encoder.down, "up": (96, 64, 32)}}, "spacing": NEAR}


def distances(points: Tensor, truth: Tensor) -> Tensor:
    """(N, M, 15), from `points` (N, M, 2), NaN where there is none, to `truth` (N, 15, 2)."""
    return (points[:, :, None] - truth[:, None]).norm(dim=-1).nan_to_num(9)


def recall(points: Tensor, truth: Tensor) -> float:
    return float((distances(points, truth).amin(1) < NEAR).float().mean())


def f_measure(points: Tensor, truth: Tensor) -> float:
    precision = float((distances(points, truth).amin(2) < NEAR).sum() / points[..., 0].isfinite().sum().clamp(min=1))
    return statistics.harmonic_mean([precision, recall(points, truth)])


def nmi(members: Tensor, truth: Tensor) -> float:
    """Between each point's cluster, which is its column in `members`, and its nearest true landmark."""
    present = members[..., 0].isfinite()
    return normalized_mutual_info_score(distances(members, truth).argmin(2)[present], present.nonzero()[:, 1])


def study(folder: Path, steps: int, noise: float, clusters: int) -> None:
    labels = {Path(row.file_name).name: to_crop(row.numbered(), np.array(row.box)) for row in read_labelled(folder)}
    figures: dict[str, float] = {"noise": noise, "clusters": clusters}

    class Noisy(SelfTrainMethod):
        def starting_keypoints(self) -> Keypoints:
            self.truth = truth = torch.tensor(np.array([labels[name][LANDMARKS] for name in self.names])).float()
            counts = torch.randint(MOST // 2, MOST + 1, (len(truth), 1))
            slots = torch.arange(MOST)
            shuffled = truth.take_along_dim(torch.rand(len(truth), 15, 1).argsort(1), 1)
            true = shuffled[:, slots % 15] + JITTER * (2 * torch.rand(len(truth), MOST, 2) - 1) / 2**0.5
            is_true = slots < ((1 - noise) * counts).round().clamp(max=15)
            points = true.where(is_true[..., None], 0.8 * (2 * torch.rand_like(true) - 1))
            maps = self.boxed.teacher.boxes_of(self.crops)
            start = Keypoints.at(points, maps).only(slots < counts)
            generic = corners(self.crops, MOST, lambda _: maps)
            figures.update(corners_recall=recall(generic.points, truth), start_f=f_measure(start.points, truth))
            return start

        def relabel(self, keypoints: Keypoints, last: bool, trained: Keypoints | None = None) -> None:
            super().relabel(keypoints, last, trained)
            figures["end_nmi" if self.step else "start_nmi"] = nmi(self.labels.cpu(), self.truth)
            if last:
                figures["end_f"] = f_measure(self.peaks(self._run(self.crops)[1], DETECTED).cpu(), self.truth)

    sources = [{"species": "human", "path": str(folder)}]
    # A network that has learned too little spoils the labels, so the first round is long.
    schedule = {"steps": steps, "rounds": 4, "first_round": 3, "stage_two": 0.01}
    settings = {"teacher": "facebook/dinov2-small", "batch_size": 16, "learning_rate": 0.008, **schedule, **FINE}
    with tempfile.TemporaryDirectory() as scratch:
        recipe = SelfTrainRecipe.model_validate({"sources": sources, "clusters": clusters, "outliers": 0} | settings)
        train(Noisy, recipe, None, Path(scratch), save_every=steps)
    print(json.dumps({key: round(value, 2) for key, value in figures.items()}), flush=True)


if __name__ == "__main__":
    for setting in SETTINGS:
        study(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 400, *setting)
