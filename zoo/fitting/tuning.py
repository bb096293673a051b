"""`fit` of a `dife` model: detectors for the user's points, a fine-tune of it all, and a model of their shape."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import trange

from zoo.fitting.augment import plain_views
from zoo.fitting.card import fitted_card
from zoo.fitting.detectors import fit_detectors, renamed, run
from zoo.fitting.examples import Examples
from zoo.fitting.labels import LabelledPhoto
from zoo.fitting.losses import matching_loss
from zoo.fitting.mirror import FACES, partners, reflection_gaps
from zoo.models.dife import Dife
from zoo.nn.hardware import choose_device, fast_dtype, seeded
from zoo.nn.matching import locate
from zoo.nn.shapes import MODES, ShapePrior
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.networks import build, store
from zoo.store.folders import StoredModel

BATCH = 16
LEARNING_RATE = 3e-4  # for up to 10 faces; more faces bear up to four times as much
DETECTOR_RATE = 6e-3
SUPPORT_WEIGHT = 0.3
STEPS, GROWTH = 50, 0.6  # 50 times the number of faces to this power
MAX_STEPS = 4000
LOOSER_SHAPE = {"leeway": 0.27, "pull_reach": 0.04}  # tuned detectors know an ear's place better than a few shapes do


def fit(
    blueprint: Blueprint,
    card: str | None,
    names: list[str],
    photos: Iterable[LabelledPhoto],
    pairs: Iterable[Sequence[str]] | None,
    device: str | None,
) -> StoredModel:
    """A new model from the `dife` one in `blueprint`, tuned on `device`: by default CUDA or MPS where present."""
    base: Dife = build(blueprint)
    examples = Examples.of(names, photos, base.config.crop_size)
    with seeded(0), torch.enable_grad():
        model = renamed(base, names=tuple(examples.names), species=1)
        mirror = mirror_order(model, examples, pairs)
        model.points.looks[len(examples.names) :] = base.points.looks[len(base.config.names) :]
        fit_detectors(model, examples, mirror, views=96)
        examples = _with_supports(model, examples)
        _tune(model.to(choose_device(device)), examples, [*mirror, *[-1] * model.config.supports])
        varied, _ = examples.views(torch.arange(64) % len(examples.crops), None, model.config.crop_size)
    shape = ShapePrior.of_faces(examples.points, MODES, smoothness=max(0.1, 1 / len(examples.crops) ** 0.5))
    model.points.mean_shape, model.points.shape_modes = shape
    card = fitted_card(
        card, f"The whole network was fine-tuned, with `fit`, on {len(examples.crops):,} labelled faces."
    )
    stored = store(model, varied, card)
    return replace(stored, config=model.config.model_copy(update={"mirror": tuple(mirror), **LOOSER_SHAPE}))


@torch.no_grad()
def mirror_order(model: Dife, examples: Examples, pairs: Iterable[Sequence[str]] | None = None) -> list[int]:
    """The `partners` of the points, by `model`'s embedding."""
    step = -(-len(examples.crops) // FACES)
    views = plain_views(examples.crops[::step], model.config.crop_size)
    return partners(
        examples.names, pairs, reflection_gaps(model(views)[0], model(views.flip(2))[0], examples.points[::step])
    )


def _with_supports(model: Dife, examples: Examples) -> Examples:
    """The supports, as the model places them now, join the labels: that keeps it from forgetting the rest of a face."""
    found = [
        locate(model.points.logits(*run(model, plain_views(crops, model.config.crop_size))))[0]
        for crops in examples.crops.split(32)
    ]
    return examples._replace(points=torch.cat([examples.points, torch.cat(found)[:, len(examples.names) :]], 1))


def _tune(model: Dife, examples: Examples, mirror: list[int]) -> None:
    """In eval mode throughout, since a few faces would spoil the normalisation's statistics."""
    head, device, count = model.points, model.device, len(examples.crops)
    steps = min(MAX_STEPS, round(STEPS * count**GROWTH) + 20)
    detectors: list[Tensor] = [head.looks.requires_grad_(), head.corrections.requires_grad_()]
    groups: list[dict[str, Any]] = [
        {"params": list(model.requires_grad_().parameters())},
        {"params": detectors, "lr": DETECTOR_RATE},
    ]
    optimizer = torch.optim.Adam(groups, lr=LEARNING_RATE * min(4, max(1, count / 10) ** 0.5), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 10, 1 - step / steps))
    weights = torch.tensor([1.0] * len(examples.names) + [SUPPORT_WEIGHT] * model.config.supports, device=device)
    for step in trange(steps, desc="Fitting", unit="step", disable=None, leave=False):
        views, points = examples.views(
            torch.randint(count, (BATCH,)), mirror if step % 2 else None, model.config.crop_size
        )
        with torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16):
            embedding, features = model(views.contiguous().to(device))
            loss = matching_loss(head.detectors(features), head.maps(embedding, features), points.to(device), weights)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    optimizer.zero_grad()
    head.looks, head.corrections = head.looks.detach(), head.corrections.detach()
