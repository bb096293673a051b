"""A linear detector for each named point, on a frozen network."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.fitting.examples import Examples
from zoo.fitting.losses import in_view, matching_loss
from zoo.models.dife import Dife
from zoo.nn.matching import sample

STEPS = 120
BATCH = 48
RESTRAINT = 0.3  # on the corrections


def renamed(trained: Dife, **changes: Any) -> Dife:
    """A copy of `trained` on the CPU, with its config changed and its named points still to be learned."""
    model = Dife(trained.config.model_copy(update={"mirror": ()} | changes))
    kept = {name: tensor for name, tensor in trained.state_dict().items() if not name.startswith("points.")}
    model.load_state_dict(model.state_dict() | kept)
    return model.to(memory_format=torch.channels_last).eval().requires_grad_(False)


@torch.no_grad()
def run(model: Dife, views: Tensor) -> tuple[Tensor, Tensor]:
    """The embedding and the features of many `views` (N, S, S, 3)."""
    embeddings, features = zip(*map(model, views.split(32)), strict=True)
    return torch.cat(embeddings), torch.cat(features)


def fit_detectors(model: Dife, examples: Examples, mirror: list[int], views: int) -> None:
    """Set the named points' descriptors and corrections in `model`, from about so many random `views` of `examples`."""
    head, count = model.points, len(examples.crops)
    chosen = torch.randperm(max(views // 2, count))[: views // 2] % count
    pixels, targets = zip(
        *(examples.views(chosen, order, model.config.crop_size) for order in (None, mirror)), strict=True
    )
    (embedding, features), points = run(model, torch.cat(pixels)), torch.cat(targets)
    maps, seen = head.maps(embedding, features), in_view(points)
    head.looks[: len(examples.names)] = F.normalize((seen[..., None] * sample(embedding, points)).sum(0))
    optimizer = torch.optim.Adam([head.corrections.requires_grad_()])
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / STEPS)
        optimizer.zero_grad()
        batch = torch.randperm(len(points))[:BATCH]
        detectors = head.detectors(features[batch])[:, : len(examples.names)]
        loss = matching_loss(detectors, maps[batch], points[batch], seen[batch])
        (loss + RESTRAINT * head.corrections.square().sum(-1).mean()).backward()
        optimizer.step()
    head.corrections = head.corrections.detach()
