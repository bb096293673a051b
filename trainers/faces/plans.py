"""Which pictures to learn from: views of one head for the reader, and scenes of several for the finder.

Each has a seed of its own, so a change to one part of a recipe leaves the others' cached features valid.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trainers.faces.labels import Head, Photo, Split
from trainers.faces.pictures import Layer, Picture
from zoo.backbones.vit_weights import PATCH
from zoo.geometry.boxes import centres, sides
from zoo.geometry.windows import Window
from zoo.models.faces_scheme import CONTEXT

VIEW, SCENE = 16 * PATCH, 18 * PATCH  # pixels
SMALLEST = 1.1 * PATCH  # a head in a scene
ANY_ROLL, BADLY_FRAMED, TOUCHED = 0.13, 0.15, 0.08  # shares of the views


class View(NamedTuple):
    picture: Picture
    head: Head | None  # the one in its middle


def seeded(photo: Photo, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([int(photo.digest[:15], 16), *numbers])


def head_views(split: Split) -> Iterator[View]:
    for photo in split.training:
        for number, head in enumerate(photo.heads):
            for turn in range(split.source.views):
                yield head_view(photo, head, split.training, seeded(photo, number, turn))


def head_view(
    photo: Photo,
    head: Head,
    others: Sequence[Photo],
    rng: np.random.Generator,
    size: int = VIEW,
    context: float = CONTEXT,
    badly_framed: float = BADLY_FRAMED,
) -> View:
    layers = [Layer(photo, _framing(head, context, badly_framed, rng), 0, 0, size)]
    if rng.random() < TOUCHED:
        layers += _neighbour(others, np.full(2, size / 2), size / context, rng)
    return View(Picture(size, tuple(layers), int(rng.integers(2**31))), head)


def headless_views(split: Split) -> Iterator[View]:
    """Of photos without a head, and of bodies. A chance view of an unlabelled head is rarely framed like one."""
    for photo in split.training:
        for turn in range(split.source.views if split.source.empty else 1):
            rng = seeded(photo, 1000, turn)
            if photo.heads and rng.random() >= split.source.bodies:
                continue
            for _ in range(20):
                side = sides(photo.heads[0].box) * CONTEXT if photo.heads else 0.65 * min(photo.size)
                x, y = rng.uniform(0.15, 0.85, 2) * photo.size
                window = Window(x, y, side * np.exp(rng.normal(0, 0.35)), _roll(rng, 0.25, 12), rng.random() < 0.5)
                if all(np.abs(window.to_view(centres(head.box))).max() > 1.1 for head in photo.heads):
                    yield View(Picture(VIEW, (Layer(photo, window, 0, 0, VIEW),), int(rng.integers(2**31))), None)
                    break


def scenes(groups: Sequence[tuple[float, Sequence[Photo]]], count: int) -> Iterator[Picture]:
    return (scene(groups, SCENE, np.random.default_rng([len(groups), index])) for index in range(count))


def scene(groups: Sequence[tuple[float, Sequence[Photo]]], side: int, rng: np.random.Generator) -> Picture:
    """One, four or nine photos side by side, which shows the finder many small heads for the price of one picture.

    `groups` has each set's weight and photos.
    """
    weights, layers = [weight for weight, _ in groups], list[Layer]()
    size = side // rng.choice([1, 2, 3], p=[0.45, 0.43, 0.12])
    for left, top in np.mgrid[:side:size, :side:size].reshape(2, -1).T.tolist():
        group = groups[rng.choice(len(groups), p=np.divide(weights, sum(weights)))][1]
        photo = group[int(rng.integers(len(group)))]
        layers.append(Layer(photo, _scenery(photo, int(size), rng), left, top, int(size)))
    if photo.heads and rng.random() < 2 * TOUCHED:
        box, last = photo.heads[0].box, layers[-1]
        layers += _neighbour(group, last.place(centres(box)), sides(box) * last.size / last.window.side, rng)
    return Picture(side, tuple(layers), int(rng.integers(2**31)))


def _roll(rng: np.random.Generator, any_roll: float, spread: float) -> float:
    return float(rng.uniform(-180, 180) if rng.random() < any_roll else rng.normal(0, spread) * (rng.random() < 0.7))


def _framing(head: Head, context: float, badly_framed: float, rng: np.random.Generator) -> Window:
    error = 3.0 if rng.random() < badly_framed else 1.0
    x, y = centres(head.box) + rng.normal(0, 0.04 * error, 2) * sides(head.box)
    side = sides(head.box) * context * np.exp(rng.normal(0, 0.1 * error))
    roll = _roll(rng, ANY_ROLL, 18) + head.roll * (abs(head.roll) > 20 and rng.random() < 0.7)
    return Window(x, y, side, roll, rng.random() < 0.5)


def _scenery(photo: Photo, size: int, rng: np.random.Generator) -> Window:
    """Mostly inside the photo, and with one of its heads in it."""
    extent, roll = np.array(photo.size), _roll(rng, 0.22, 12)
    side, aim = np.sqrt(extent.prod()) * np.exp(rng.uniform(-0.5, 0.3)), rng.uniform(0.3, 0.7, 2) * extent
    if photo.heads:
        box = photo.heads[rng.integers(len(photo.heads))].box
        side *= np.exp(rng.uniform(0, 1.2)) if rng.random() < 0.2 else 1
        side = np.clip(side, 0.85 * sides(box), sides(box) * size / SMALLEST)
        room = max(0.05 * side, (side - sides(box)) / 2)
        aim = np.clip(aim, centres(box) - 0.85 * room, centres(box) + 0.85 * room)
    return Window(aim[0], aim[1], float(side), roll, rng.random() < 0.5)


def _neighbour(photos: Sequence[Photo], centre: np.ndarray, side: float, rng: np.random.Generator) -> list[Layer]:
    """Another head, pasted so that it touches the one at `centre` in the picture, if the photo drawn has one."""
    photo, angle = photos[int(rng.integers(len(photos)))], rng.normal(rng.choice([0, np.pi]), 0.6)
    if not photo.heads:
        return []
    size = max(8, round(side * CONTEXT * rng.uniform(0.8, 1.1)))
    left, top = centre + side * rng.uniform(0.62, 0.85) * np.array([np.cos(angle), np.sin(angle)]) - size / 2
    window = Window.around(photo.heads[0].box, CONTEXT)._replace(mirrored=rng.random() < 0.5)
    return [Layer(photo, window, round(left), round(top), size, oval=True)]
