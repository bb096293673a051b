"""Tuning the base's finder: from the start for a new kind of subject, and for heads only where it was wrong."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from tqdm.auto import trange

from zoo.detection.sightings import Sighting
from zoo.detection.tiles import Tiling
from zoo.fitting.centres import Centres, add_centre, blank_centres, finder_losses
from zoo.fitting.subjects import SEARCHED, Scene, Subject, evenly
from zoo.fitting.views import weathered
from zoo.geometry.boxes import centres, sides
from zoo.geometry.windows import Window
from zoo.models.small_faces import SmallFinder
from zoo.nn.hardware import fast_dtype
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.networks import build
from zoo.runtime.workers import in_parallel
from zoo.store.folders import RANGES, as_stored

CELLS = 14  # of a picture's features, along each side


class Tuning(NamedTuple):
    pictures: int
    steps: int
    learning_rate: float
    kept: float  # the share of the base's weights that stays, and with it what the base could find
    batch_size: int = 4


HEADS, BODIES = Tuning(48, 70, 5e-4, 0.3), Tuning(72, 160, 2e-3, 0.0)
WHOLE = 3  # times the pictures and steps for a small finder, which has no backbone and is tuned throughout


class Augmentation(NamedTuple):
    any_roll: bool
    mirrored: bool


def tuned_finder(
    blueprint: Blueprint,
    features: Callable[[np.ndarray], np.ndarray],
    tiling: Tiling,
    scenes: Sequence[Scene],
    is_head: bool,
    augmentation: Augmentation,
    device: torch.device,
) -> dict[str, np.ndarray]:
    """The weights in `blueprint` that change. `features` takes a picture to what the finder scans."""
    wrong = [scene for scene in scenes if scene.removed or any(subject.missed for subject in scene.subjects)]
    if not wrong:
        return {}
    finder, tuning = build(blueprint).finder.to(device), HEADS if is_head else BODIES
    before = {name: tensor.clone() for name, tensor in finder.state_dict().items()}
    if whole := isinstance(finder, SmallFinder):
        tuning = tuning._replace(pictures=WHOLE * tuning.pictures, steps=WHOLE * tuning.steps)
    count = min(tuning.pictures, 12 * len(scenes) * (WHOLE if whole else 1))
    chosen = [
        some[index]
        for some in (wrong, scenes[:SEARCHED] if is_head else scenes)
        for index in _spread(len(some), count // 2)
    ]

    def lesson(plan: tuple[Scene, Image.Image, int]) -> tuple[np.ndarray, np.ndarray]:
        picture, maps = _picture(*plan, tiling, augmentation)
        return picture if whole else features(picture).astype("f2"), maps.astype("f4")

    columns = zip(*in_parallel(lesson, _with_images(chosen)), strict=True)
    inputs, targets = (torch.from_numpy(np.stack(column)).to(device) for column in columns)
    _train(finder, inputs, targets, tuning._replace(steps=round(tuning.steps * (count / tuning.pictures) ** 0.5)))
    for name, tensor in finder.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(before[name], tuning.kept)
    state = dict(finder.state_dict())
    if whole and f"finder.{RANGES}" in blueprint.weights:
        state[RANGES] = finder.encoder.ranges(inputs.float())
        if is_head:
            state[RANGES] = _wider(state[RANGES], torch.tensor(blueprint.weights[f"finder.{RANGES}"]))
    return as_stored({f"finder.{name}": tensor.cpu().numpy() for name, tensor in state.items()})


def _wider(first: Tensor, second: Tensor) -> Tensor:
    return torch.where(first.abs() > second.abs(), first, second)


def _spread(available: int, count: int) -> list[int]:
    """`count` indices in order, each as often as the others."""
    some = evenly(range(available), count)
    return sorted(some[index % len(some)] for index in range(count))


def _with_images(scenes: Sequence[Scene]) -> Iterator[tuple[Scene, Image.Image, int]]:
    for seed, scene in enumerate(scenes):
        if seed == 0 or scene is not scenes[seed - 1]:
            image = scene.photo.image()
        yield scene, image, seed


def _picture(
    scene: Scene, image: Image.Image, seed: int, tiling: Tiling, augmentation: Augmentation
) -> tuple[np.ndarray, np.ndarray]:
    """A part of the photo, at about the scale at which it will be scanned, and its `Centres` (6, H, W)."""
    rng, tiles = np.random.default_rng(seed), tiling.tiles(image.size)
    wrong = [subject.box for subject in scene.subjects if subject.missed] + [head.box for head in scene.removed]
    boxes = wrong or [subject.box for subject in scene.subjects] or [np.array([0, 0, *image.size])]
    box = boxes[rng.integers(len(boxes))]
    pitches = sorted({tile.pitch for tile in tiles if sides(box) < tile.largest})
    side = CELLS * pitches[rng.integers(len(pitches)) if rng.random() < 0.3 else 0] * np.exp(rng.normal(0, 0.2))
    room = max(0.1 * side, 0.4 * float(side - sides(box)))
    x, y = centres(box) + rng.uniform(-room, room, 2) if rng.random() < 0.75 else rng.uniform(0.1, 0.9, 2) * image.size
    roll = rng.uniform(-180, 180) if augmentation.any_roll and rng.random() < 0.8 else rng.normal(0, 8)
    window = Window(x, y, side, roll, augmentation.mirrored and rng.random() < 0.5)
    maps = blank_centres(2 * CELLS)
    maps[-1] = bool(scene.subjects or scene.removed)  # or else it may just not have been labelled
    heads = [head for head in scene.unlabelled if not any(head is other for other in scene.removed)]
    shown: list[Subject | Sighting] = [*scene.subjects, *heads]
    for one in shown:
        centre = CELLS * (window.to_view(centres(one.box)) + 1)
        add_centre(maps, centre, float(2 * CELLS * sides(one.box) / side), window.roll_in_view(one.roll))
    return weathered(window.cut(image, CELLS * tiling.patch), seed), maps


def _train(finder: torch.nn.Module, inputs: Tensor, targets: Tensor, tuning: Tuning) -> None:
    """In eval mode throughout, since a few photos would spoil the normalisation's statistics."""
    device = inputs.device
    optimizer = torch.optim.Adam(finder.parameters(), tuning.learning_rate, (0.9, 0.98), fused=True)
    decay = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 10, 1 - step / tuning.steps))
    for _ in trange(tuning.steps, desc="Tuning the finder", unit="step", disable=None, leave=False):
        rows = torch.randint(len(inputs), (tuning.batch_size,))
        with torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16):
            batch = inputs[rows].float()
            scan = finder(finder.features(batch)[0] if isinstance(finder, SmallFinder) else batch)
        optimizer.zero_grad()
        torch.stack(list(finder_losses(scan, Centres(*targets[rows].unbind(1))).values())).sum().backward()
        optimizer.step()
        decay.step()
