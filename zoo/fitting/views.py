"""Varied views of the labelled subjects, and of places without one, as the base model sees them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from PIL import Image, ImageEnhance
from torch import Tensor
from tqdm.auto import tqdm

from zoo.detection.spotter import upright_view
from zoo.detection.widening import Widened, marks_of
from zoo.fitting.subjects import Scene, Subject
from zoo.geometry.boxes import centres, sides
from zoo.geometry.windows import Window
from zoo.models.faces_scheme import Scheme
from zoo.runtime.workers import in_parallel


class View(NamedTuple):
    window: Window
    subject: Subject | None  # the one in its middle
    number: int = -1  # of that subject, among all
    weather: int | None = None  # seeds its light and blur; None leaves it as the model will see it in use


class Jitter(NamedTuple):
    shift: float  # in box widths
    zoom: float  # as a logarithm
    roll: float  # degrees
    stray: float  # the share of views that are framed far worse
    any_roll: bool  # whether those are at any roll


HEAD_JITTER, BODY_JITTER = Jitter(0.04, 0.1, 12, 0.1, False), Jitter(0.05, 0.1, 16, 0.25, True)


class Views(NamedTuple):
    """N views, in their own coordinates."""

    tokens: Tensor  # float16 (N, h, w, D), the backbone's features in fewer channels
    embedding: Tensor  # float16 (N, 2h, 2w, C)
    marks: Tensor  # (N, B + 1, 3), the base's points
    points: Tensor  # (N, K, 2), NaN where not placed
    visible: Tensor  # (N, K): 1, 0, or NaN where not known
    subjects: Tensor  # (N,): the number of each one's subject, or -1
    plain: Tensor  # (N,): whether it is the view that the model will take in use

    def only(self, rows: Tensor) -> Self:
        return type(self)(*(values[rows] for values in self))

    def to(self, device: torch.device) -> Self:
        return type(self)(*(values.to(device) for values in self))


def plan_views(scenes: Sequence[Scene], scheme: Scheme, each: int, empty: int, jitter: Jitter) -> list[list[View]]:
    """For each scene: `each` views of a subject, a few of what was removed, and its share of `empty` other views."""
    plans, number = [], 0
    for index, scene in enumerate(scenes):
        rng, views = np.random.default_rng(index), []
        for subject in scene.subjects:
            plain = subject.view or upright_view(subject.box, subject.roll, 1)
            views.append(View(plain._replace(side=plain.side * scheme.context), subject, number))
            for turn in range(1, each):
                mirrored = turn % 2 == 1 and max(scheme.mirror) >= 0
                window = _jittered(subject.box, subject.roll, scheme.context, jitter, rng)._replace(mirrored=mirrored)
                views.append(View(window, subject, number, int(rng.integers(2**31))))
            number += 1
        windows = [_jittered(one.box, one.roll, scheme.context, jitter, rng) for one in scene.removed * min(each, 4)]
        windows += _elsewhere(scene, (index + 1) * empty // len(scenes) - index * empty // len(scenes), scheme, rng)
        plans.append(views + [View(window, None, weather=int(rng.integers(2**31))) for window in windows])
    return plans


def read_views(
    scenes: Sequence[Scene], plans: Sequence[Sequence[View]], base: Widened
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each view's features (h, w, F), embedding and marks, in order."""

    def each() -> Iterator[tuple[Image.Image, View]]:
        for scene, views in zip(scenes, plans, strict=True):
            image = scene.photo.image() if views else None
            yield from ((image, view) for view in views if image)

    def read(item: tuple[Image.Image, View]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        image, view = item
        features, results = base.decode(base.features(weathered(view.window.cut(image, base.size), view.weather)))
        return features, results[7], marks_of(results)

    count = sum(map(len, plans))
    yield from tqdm(in_parallel(read, each()), desc="Looking", total=count, unit="view", disable=None, leave=False)


def labels_in(view: View, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
    """The points (K, 2) in a view and whether each is seen (K,). A mirror turns one without a partner into none."""
    if view.subject is None:
        return np.full((len(scheme.names), 2), np.nan), np.full(len(scheme.names), np.nan)
    order = np.array(scheme.order(view.window.mirrored))
    unpaired = np.where(order < 0, np.nan, 0)
    return view.window.to_view(view.subject.points[order]) + unpaired[:, None], view.subject.visible[order] + unpaired


def weathered(pixels: np.ndarray, seed: int | None) -> np.ndarray:
    """A picture (H, W, 3) in other light, and now and then from further away."""
    if seed is None:
        return pixels
    image, rng = Image.fromarray(pixels), np.random.default_rng(seed)
    for change, spread in ((ImageEnhance.Color, 0.4), (ImageEnhance.Brightness, 0.2), (ImageEnhance.Contrast, 0.25)):
        image = change(image).enhance(np.exp(rng.normal(-0.03, spread)))
    if rng.random() < 0.25:
        small = round(image.width * rng.uniform(0.35, 0.8))
        image = image.resize((small, small), Image.Resampling.BILINEAR).resize(image.size, Image.Resampling.BILINEAR)
    return np.asarray(image)


def _jittered(box: np.ndarray, roll: float, context: float, jitter: Jitter, rng: np.random.Generator) -> Window:
    stray = rng.random() < jitter.stray
    x, y = centres(box) + rng.normal(0, jitter.shift * (1 + 1.5 * stray), 2) * sides(box)
    side = sides(box) * context * np.exp(rng.normal(0.03, jitter.zoom * (1 + stray)))
    turn = rng.uniform(-180, 180) if stray and jitter.any_roll else rng.normal(0, jitter.roll * (1 + stray))
    return Window(x, y, side, roll + turn)


def _elsewhere(scene: Scene, count: int, scheme: Scheme, rng: np.random.Generator) -> list[Window]:
    """Up to `count` windows whose middle is clear of every subject and head."""
    if not (count and scene.subjects):
        return []
    size, windows = scene.photo.image().size, []
    boxes = np.array([one.box for one in scene.subjects] + [head.box for head in scene.unlabelled])
    for x, y in rng.uniform(0, 1, (20 * count, 2)) * size:
        if (np.abs(centres(boxes) - (x, y)).max(1) > 0.6 * sides(boxes)).all():
            side = sides(boxes[0]) * scheme.context * np.exp(rng.normal(0, 0.25))
            windows.append(Window(x, y, side, scene.subjects[0].roll + rng.normal(0, 40)))
    return windows[:count]
