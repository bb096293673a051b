"""A small model's pictures. Without a backbone to wait for, every one is new."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from trainers.faces import plans
from trainers.faces.examples import some
from trainers.faces.labels import Photo
from trainers.faces.pictures import Layer, Picture
from trainers.faces.plans import View
from trainers.faces.targets import SceneTargets
from trainers.finder.clutter import altered, clutter
from zoo.detection.spotter import upright_view
from zoo.detection.tiles import STRIDE
from zoo.geometry.boxes import boxes_at, iou, sides
from zoo.geometry.windows import Window, resampled
from zoo.nn.decoders import Scan

SCENE, CELL = 12 * STRIDE, STRIDE / 2  # pixels
CLEAR_WEATHER = 0.35  # the share of pictures that are left as they are
BLUR, BADLY_FRAMED = 0.5, 0.4  # of a picture; the share of the views, since a small finder's boxes are rough
SURE, SHARP = 0.68, 24  # the teacher's score and a head's pixels, under which it teaches only the finder
MADE_UP = 0.15  # of the negatives that are added
PLACES = 96  # at which a view's embedding is compared with the teacher's
CLEAR_OF = 0.15  # intersection over union with a head, under which a box is a mistake

Group = tuple[float, Sequence[Photo]]  # a set's weight and photos


class Pictures:
    def __init__(self, views: Sequence[Group], scenes: Sequence[Group], size: int, context: float) -> None:
        """A view is `size` pixels and `context` box widths across."""
        self.scene_groups, self.size, self.context = [group for group in scenes if group[1]], size, context
        with_heads = [
            (weight, [photo for photo in map(_clear_heads, photos) if photo.heads]) for weight, photos in views
        ]
        self.groups = [photos for _, photos in with_heads if photos]
        self.odds = np.array([weight for weight, photos in with_heads if photos])

    def head_view(self, rng: np.random.Generator) -> View:
        photos = self.groups[rng.choice(len(self.groups), p=self.odds / self.odds.sum())]
        (photo,) = some(photos, 1, rng)
        view = plans.head_view(photo, some(photo.heads, 1, rng)[0], photos, rng, self.size, self.context, BADLY_FRAMED)
        return view._replace(picture=_fair(view.picture, rng))

    def scene(self, rng: np.random.Generator) -> Picture:
        return _fair(plans.scene(self.scene_groups, SCENE, rng), rng)

    def mistakes(self, scenes: Sequence[Picture], scan: Scan, targets: SceneTargets) -> Iterator[View]:
        """Views of what the finder likes best, in each of `scenes`, among the places that surely hold no head."""
        wrong = scan.logits.detach()[:, 0].masked_fill((targets.heat > 0.02) | (targets.complete == 0), -torch.inf)
        best, cells = wrong.flatten(1).max(1)
        for index in best.argsort(descending=True)[: int(best.isfinite().sum())].tolist():
            y, x = divmod(int(cells[index]), wrong.shape[2])
            side = CELL * float(scan.log_sides.detach()[index, 0, y, x].clamp(0.5, 3.5).exp())
            place = CELL * (np.array([x, y]) + 0.5)
            layer = next(layer for layer in scenes[index].layers[::-1] if layer.covers(*place))
            centre = layer.window.to_photo(2 * (place - (layer.left, layer.top)) / layer.size - 1)
            box = boxes_at(centre, np.array(side * layer.window.side / layer.size))
            if iou(box[None], np.reshape([head.box for head in layer.photo.heads], (-1, 4))).max(initial=0) < CLEAR_OF:
                window = upright_view(box, layer.window.roll, self.context)
                layers = (Layer(layer.photo, window, 0, 0, self.size),)
                yield View(scenes[index]._replace(size=self.size, layers=layers), None)


def rendered(pictures: Sequence[Picture], device: torch.device) -> Tensor:
    """uint8 (N, S, S, 3)"""
    return torch.from_numpy(np.stack([picture.render() for picture in pictures])).to(device)


def lesson_targets(view: View, channels: int, rng: np.random.Generator) -> tuple:
    """In the view: the teacher's rotation (3, 3) and its score; and places (PLACES, 2) with its vectors there, or 0."""
    window: Window = view.picture.layers[0].window
    lesson = view.head and view.head.lesson
    rotation, score = np.eye(3), 0.0
    places, vectors = rng.uniform(-0.9, 0.9, (PLACES, 2)), np.zeros((PLACES, channels))
    if lesson and lesson.rotation is not None:
        rotation, score = window.rotation_in_view(lesson.rotation), lesson.rotation_score
    if lesson and lesson.window.mirrored == window.mirrored:  # left and right have different vectors
        there = lesson.window.to_view(window.to_photo(places))
        vectors = resampled(lesson.embedding, there) * (np.abs(there).max(1, keepdims=True) < 1)
    return rotation, score, places, vectors


def more_negatives(empty: Sequence[Photo], copies: int, rng: np.random.Generator) -> Iterator[Photo]:
    """`copies` for each of `empty`: made-up things, or that photo altered."""
    images = [photo.image() for photo in empty]
    textures = [(image, float(image.width)) for image in images]
    for photo in [*empty] * copies:
        made = clutter(textures, rng) if rng.random() < MADE_UP else altered(photo.image(), images, rng)
        yield photo._replace(size=made.size, kept=made, scale=1)


def _clear_heads(photo: Photo) -> Photo:
    clear = [head for head in photo.heads if not head.lesson or (head.lesson.score > SURE and sides(head.box) > SHARP)]
    return photo._replace(heads=tuple(clear))


def _fair(picture: Picture, rng: np.random.Generator) -> Picture:
    return picture._replace(weather=None) if rng.random() < CLEAR_WEATHER else picture._replace(blur=BLUR)
