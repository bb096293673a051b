"""Landmark regression on the frozen embedding, by the protocol of DVE (Thewlis et al. 2019)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import trange

from zoo.errors import InputError
from zoo.formats.imagefolder import Row
from zoo.geometry import to_crop
from zoo.matching import grid, similarity
from zoo.models.base import Model

FILTERS = 50  # for each point
BATCH = 32


class Probe(nn.Module):
    """Each point is a linear mix of the places where its own 1×1 filters respond."""

    def __init__(self, channels: int, points: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.empty(points * FILTERS, channels).uniform_(-1, 1) / channels**0.5)
        self.mix = nn.Parameter(torch.empty(points, 2 * FILTERS, 2).uniform_(-1, 1) / (2 * FILTERS) ** 0.5)

    def forward(self, embedding: Tensor) -> Tensor:
        """(N, C, H, H) → (N, K, 2)"""
        places = similarity(100 * self.filters[None], embedding).flatten(2).softmax(-1) @ grid(embedding.shape[-1])
        return torch.einsum("nkf,kfd->nkd", places.view(len(embedding), len(self.mix), -1), self.mix)


def probe_error(model: Model, fit: list[Row], test: list[Row], epochs: int = 300) -> dict[str, float]:
    """The error in % of the eye distance on the `points` of `test`, beside that of `fit`'s mean shape."""
    counts = {len(row.points or ()) for row in fit + test}
    if len(counts) > 1 or 0 in counts:
        raise InputError(f"every face needs the same number of points, got {sorted(counts)}")
    eyes = np.array([to_crop(row.named(["right_eye", "left_eye"]), np.array(row.box)) for row in test])
    units = torch.from_numpy(np.linalg.norm(eyes[:, 0] - eyes[:, 1], axis=1))
    if not (units > 0).all():
        raise InputError("every test face needs right_eye and left_eye anchors, whose distance is the error's unit")
    (embeddings, points), (unseen, truth) = _embedded(model, fit), _embedded(model, test)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        probe = _fit(embeddings, points, epochs)
    with torch.no_grad():
        found = torch.cat([probe(batch) for batch in unseen.split(BATCH)])
    guesses = {"nme": found, "mean_shape": points.nanmean(0)}
    return {
        name: float(100 * ((guess - truth).norm(dim=-1) / units[:, None]).nanmean()) for name, guess in guesses.items()
    }


def _embedded(model: Model, rows: list[Row]) -> tuple[Tensor, Tensor]:
    embeddings = np.concatenate([model.embed(row.file_name, np.array([row.box])) for row in rows])
    points = np.array([to_crop(row.numbered(), np.array(row.box)) for row in rows])
    return torch.from_numpy(embeddings), torch.from_numpy(points).float()


def _fit(embeddings: Tensor, points: Tensor, epochs: int) -> Probe:
    probe = Probe(embeddings.shape[1], points.shape[1])
    optimizer = torch.optim.Adam(probe.parameters(), lr=1e-3, weight_decay=5e-4, amsgrad=True)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [epochs // 3, epochs * 5 // 6], 0.1)
    for _ in trange(epochs, unit="epoch", disable=None, leave=False):
        for batch in torch.randperm(len(points)).split(BATCH):
            labelled = points[batch].isfinite()
            optimizer.zero_grad()
            torch.autograd.backward(
                F.smooth_l1_loss(10 * probe(embeddings[batch])[labelled], 10 * points[batch][labelled])
            )
            optimizer.step()
        schedule.step()
    return probe
