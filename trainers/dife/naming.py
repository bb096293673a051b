"""What is read off the finished embedding: named points, the face's shape, parts and colours.

Labels enter only here, and nothing here changes the embedding.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.clustering import k_means
from trainers.data import photos
from trainers.readouts import palette, separating_plane
from trainers.recipe import Source
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.fitting.augment import plain_views, typical_views
from zoo.fitting.detectors import fit_detectors, renamed, run
from zoo.fitting.examples import Examples
from zoo.fitting.labels import read_labelled
from zoo.fitting.tuning import mirror_order
from zoo.models.dife import Dife
from zoo.nn.matching import grid, locate, sample
from zoo.nn.shapes import MODES, ShapePrior
from zoo.registry import DEFAULT_MODEL, SHIPPED, blueprint, read
from zoo.runtime.networks import build, store
from zoo.store.folders import StoredModel

MAX_EXAMPLES = 20  # labelled faces per species
VIEWS = 8  # of each example
CELL_STEP = 5  # every fifth cell is plenty to cluster
BACKGROUND_SHARE = 0.4  # of a box


def labelled_examples(sources: Iterable[Source], root: Path | None, crop_size: int) -> Examples:
    """At most `MAX_EXAMPLES` faces of each species, with the points in their `anchors`."""
    chosen, counts = [], Counter[str]()
    for source in sources:
        for image, labels, _ in islice(photos(source, root), MAX_EXAMPLES - counts[source.species]):
            if not (labels.box and labels.names):
                raise InputError(f"{source.path}: each naming face needs a box and anchors in metadata.jsonl")
            counts[source.species] += 1
            chosen.append((image, Faces([labels.box], labels.named(labels.names)[None], labels.names)))
    return Examples.of(*read_labelled(chosen), crop_size)


def borrowed_examples(crops: Tensor) -> Examples:
    """For data without labels: the default model's points on those of `crops` that it is surest of."""
    model: Dife = build(blueprint(read(SHIPPED / DEFAULT_MODEL)))
    with torch.no_grad():
        points, scores = model.locate(plain_views(crops, model.config.crop_size))
    surest = scores.mean(1).argsort(descending=True)[: 3 * MAX_EXAMPLES]
    return Examples(list(model.config.names), crops[surest], points[surest])


def name_points(trained: Dife, examples: Examples, crops: Tensor, species: Tensor, headness: Tensor) -> StoredModel:
    """A finished model from `trained`. The N `crops` are unlabelled, with `species` (N,) and `headness` (N, H, W)."""
    model = renamed(trained, names=tuple(examples.names), species=len(species.unique()))
    head, (embedding, features) = model.points, run(model, plain_views(crops, model.config.crop_size))
    places = grid(headness.shape[-1]).expand(len(crops), -1, -1)
    cells = F.normalize(sample(embedding, places), dim=-1).flatten(0, 1)[::CELL_STEP]
    salience = headness.flatten()[::CELL_STEP]
    on_head = salience > salience.quantile(BACKGROUND_SHARE)

    # Sharpened, so that one species' labels do not leak into the corrections of another.
    head.resemblance = 3 * torch.stack(
        [separating_plane(features.mean((2, 3)), species == kind) for kind in species.unique()]
    )
    head.looks[len(examples.names) :] = F.normalize(k_means(cells, model.config.supports, salience.square() * on_head))
    fit_detectors(model, examples, mirror_order(model, examples), VIEWS * len(examples.crops))
    points, scores = locate(head.logits(embedding, features))
    surest = scores.mean(1) >= scores.mean(1).quantile(0.1)  # most of the rest are misplaced
    head.mean_shape, head.shape_modes = ShapePrior.of_faces(points[surest], MODES, smoothness=0.3)

    model.part_centres = F.normalize(k_means(cells, model.config.parts, salience**4))
    model.outline = separating_plane(cells, on_head)
    model.palette = palette(cells[on_head])
    return store(model, typical_views(crops, model.config.crop_size))
