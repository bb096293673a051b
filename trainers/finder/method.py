"""The finder's batches and losses."""

from collections import defaultdict
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from trainers.boxes import BoxedPhotos, sampling_odds
from trainers.data import Photo, photos
from trainers.finder.clutter import altered, clutter
from trainers.finder.scenes import Portrait, Scenes
from trainers.loop import Method, starting_model
from trainers.recipe import Recipe, Source
from zoo.detection.search import Search
from zoo.faces import Faces
from zoo.fitting.augment import recolour
from zoo.media.drawing import contact_sheet
from zoo.models.finder import Finder
from zoo.runtime.networks import store
from zoo.runtime.torch_engine import TorchEngine
from zoo.store.configs import FinderConfig
from zoo.store.folders import StoredModel

BACKGROUND_SIDE = 512


class FinderRecipe(Recipe):
    ABOUT_DATA: ClassVar[tuple[str, ...]] = (*Recipe.ABOUT_DATA, "backgrounds")

    model: FinderConfig = FinderConfig()
    backgrounds: tuple[Source, ...] = ()  # photos without a head
    clutter: PositiveInt = 2500  # made-up pictures of objects, which join the backgrounds
    made_negatives: NonNegativeInt = 0  # altered copies of each background
    aliased: float = Field(0, ge=0, le=1)  # the share of photos that shrink by dropping pixels, as in a first pass
    any_roll: float = Field(0, ge=0, le=1)  # and of those that may be turned all the way round
    scene_size: int = Field(176, ge=64, multiple_of=16)


class Batch(NamedTuple):
    scenes: Tensor  # (N, S, S, 3)
    heads: Tensor  # (N, T, 4): centre x, y, side, and the share in view, which is 0 where there is no head


class FinderMethod(Method):
    """Learn to find heads of any species, from boxes."""

    model: Finder

    def __init__(self, recipe: FinderRecipe, data: Path | None, device: torch.device) -> None:
        super().__init__()
        self.recipe, self.device = recipe, device
        self.model = starting_model(recipe, recipe.model)
        if recipe.model.scout is None:  # whatever it starts from
            self.model.scout, self.model.config = None, self.model.config.model_copy(update={"scout": None})
        boxed = BoxedPhotos(recipe, data, device)
        sets = [_portraits(list(boxed(source))) for source in recipe.sources]
        odds = sampling_odds(recipe.sources, map(len, sets))
        backgrounds = [photo.image for source in recipe.backgrounds for photo in photos(source, data)]
        for image in backgrounds:
            image.thumbnail((BACKGROUND_SIDE, BACKGROUND_SIDE))
        portraits, rng = [head for heads in sets for head in heads], np.random.default_rng(recipe.seed)
        # Scraps of a portrait are sized by its head, so that none holds a whole one.
        textures = [(head.image, head.side / 2) for head in portraits] + [
            (image, image.width) for image in backgrounds
        ] * 8
        made = [clutter(textures, rng) for _ in range(recipe.clutter)]
        made += [altered(image, backgrounds, rng) for image in backgrounds * recipe.made_negatives]
        empty = backgrounds * 2 + made
        self.scenes = Scenes(portraits, odds.cumsum(), empty, recipe.scene_size, recipe.aliased, recipe.any_roll)

    def batch(self, rng: np.random.Generator) -> Batch:
        made = [self.scenes.compose(rng) for _ in range(self.recipe.batch_size)]
        scenes, heads = (torch.from_numpy(np.stack(part)).float().to(self.device) for part in zip(*made, strict=True))
        return Batch(torch.stack(recolour(scenes.permute(0, 3, 1, 2), sharpness=0.55).unbind(1), -1), heads)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        scouting = _losses(self.model.scout, batch) if self.model.scout else {}
        return _losses(self.model, batch) | {f"scout_{name}": loss for name, loss in scouting.items()}

    def picture(self) -> Image.Image:
        rng = np.random.default_rng(0)
        search, pictures = Search(self.model.config, TorchEngine(self.model, self.device)), []
        for scene in (Image.fromarray(self.scenes.compose(rng)[0]) for _ in range(8)):
            boxes, _ = search.find(scene)
            pictures.append(Faces(boxes, [], []).draw(scene))
        return contact_sheet(pictures, columns=4)

    def finish(self) -> StoredModel:
        rng = np.random.default_rng(self.recipe.seed)
        scenes = torch.from_numpy(np.stack([self.scenes.compose(rng)[0] for _ in range(100)]))
        return store(self.model, scenes)


def _portraits(heads: list[Photo]) -> list[Portrait]:
    """Each knows of the other heads in its photo."""
    by_photo = defaultdict(list)
    for head in heads:
        by_photo[head.name or id(head.image)].append(head)
    return [
        Portrait.of(head.image, head.box, [other.box for other in its if other is not head])
        for its in by_photo.values()
        for head in its
    ]


def _losses(network: Finder, batch: Batch) -> dict[str, Tensor]:
    logits, centres, sides = network(batch.scenes)
    middle, side, in_view = batch.heads[..., :2], batch.heads[..., 2].clamp(min=1), batch.heads[..., 3]
    # (N, T, M): how far each cell is from each head's centre
    gaps = (network.cells(batch.scenes) - middle[:, :, None]).norm(dim=-1)
    core = (0.17 * side).clamp(min=0.9 * network.config.encoder.stride)[..., None]
    wanted = (gaps < core) & ((in_view > 0.55) & (side <= FinderConfig.LARGEST))[..., None]
    # Cells near a head, and heads a little too large or half out of view, are neither right nor wrong.
    unsure = (gaps < 1.9 * core) & ((in_view > 0.25) & (side < 1.5 * FinderConfig.LARGEST))[..., None]
    share = wanted / wanted.sum(-1, keepdim=True).clamp(min=1)  # each head counts once, whatever its size
    count, scores = share.sum().clamp(min=1), logits.detach().sigmoid()
    offsets = (centres[:, None] - middle[:, :, None]).abs().sum(-1) / side[..., None]
    sizes = (sides[:, None] / side[..., None]).log().abs()
    return {
        "missed": (share.sum(1) * (1 - scores) * F.softplus(-logits)).sum() / count,
        "stray": 0.5 * (~unsure.any(1) * scores * F.softplus(logits)).sum() / count,
        "box": 1.5 * (share * (offsets + sizes)).sum() / count,
    }
