"""Landmark regression on the frozen embedding, by the protocol of DVE (Thewlis et al. 2019)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import trange

from zoo.evaluation.labelled import PointScheme
from zoo.formats.imagefolder import Row
from zoo.nn.hardware import choose_device, seeded
from zoo.nn.matching import grid
from zoo.pipeline.base import Pipeline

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
        count, channels, _, side = embedding.shape
        # A soft argmax is attention to the cells' places. The fused kernel wants values as wide as the keys.
        cells = embedding.flatten(2).mT[:, None].contiguous()
        centres = F.pad(grid(side, embedding.device), (0, channels - 2)).expand_as(cells)
        places = F.scaled_dot_product_attention(self.filters.expand(count, 1, -1, -1), cells, centres, scale=100)
        return torch.einsum("nkf,kfd->nkd", places[..., :2].reshape(count, len(self.mix), -1), self.mix)


def probe_error(model: Pipeline, fit: list[Row], test: list[Row], epochs: int = 300) -> dict[str, float]:
    """The error in % of the eye distance on the `points` of `test`, beside that of `fit`'s mean shape.

    The regressor learns on a GPU if there is one.
    """
    scheme, device = PointScheme(fit, test), choose_device()
    with seeded(0):
        probe = _fit(_embed(model, fit).to(device), torch.from_numpy(scheme.fit).float().to(device), epochs).cpu()
    with torch.no_grad():
        found = torch.cat([probe(batch) for batch in _embed(model, test).split(BATCH)])
    return {"nme": scheme.error(found.numpy()), "mean_shape": scheme.mean_shape_error}


def _embed(model: Pipeline, rows: list[Row]) -> Tensor:
    return torch.from_numpy(np.concatenate([model.embed(row.file_name, np.array([row.box])) for row in rows]))


def _fit(embeddings: Tensor, points: Tensor, epochs: int) -> Probe:
    probe = Probe(embeddings.shape[1], points.shape[1]).to(points.device)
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
