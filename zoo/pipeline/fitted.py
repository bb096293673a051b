"""`fit` of the `faces` models, and the pipeline of what it makes: the base, with a decoder of the user's points."""

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from zoo.detection.spotter import SUPPORT
from zoo.detection.widening import Widened, marks_of
from zoo.fitting.report import Doubt, PointError, Report
from zoo.geometry.boxes import centres, sides
from zoo.geometry.shapes import likeliest_shape
from zoo.geometry.templates import Template
from zoo.models.faces_scheme import Scheme
from zoo.pipeline.base import Labelled, Pipeline, Setup
from zoo.pipeline.spotting import SpottingPipeline
from zoo.runtime.blueprint import Blueprint
from zoo.store.configs import FittedConfig
from zoo.store.folders import StoredModel
from zoo.store.parts import BASE, READER, part

if TYPE_CHECKING:
    from zoo.fitting.teaching import Effort


class FittablePipeline(SpottingPipeline):
    @property
    def base(self) -> "FittablePipeline":
        """The `faces` model that reads each view first."""
        return self

    def fit(
        self,
        labelled: Labelled,
        mirror_pairs: Iterable[Sequence[str]] | None = None,
        *,
        effort: "Effort | None" = None,
    ) -> "FittedPipeline":
        """A new model that finds your subject, and annotates your own points. This one is unchanged.

        Args:
            labelled: The path of labels in any format; or several such paths, or (image, `Faces`) pairs. Points are
                matched up by name. A `Faces` with none says that its image shows no head.
            mirror_pairs: The names that swap in a mirror image, such as [("a", "b")]. By default those that differ
                by left and right, and then on a head those that lie opposite each other.
            effort: The decoder's size and training. By default they follow from the number of labels.
        """
        from zoo.fitting.labels import read_labelled
        from zoo.fitting.teaching import Base, teach

        base, placement = self.base, self.setup.placement._replace(cached=False)
        parts = Base(base.blueprint, base.spotter, base.features, base.decode)
        stored, doubts = teach(parts, self.stored, *read_labelled(labelled), mirror_pairs, placement.device, effort)
        tuned = copy.copy(base)  # with the same backbone, which is slow to prepare
        Pipeline.__init__(tuned, base_of(stored), base.setup._replace(placement=placement))
        return FittedPipeline(stored, self.setup._replace(placement=placement), tuned, doubts)


class FittedPipeline(FittablePipeline):
    config: FittedConfig

    def __init__(
        self, stored: StoredModel, setup: Setup, base: FittablePipeline, doubts: tuple[Doubt, ...] = ()
    ) -> None:
        self._base, self._doubts = base, doubts
        self.tiling, self.small_reader = base.tiling, base.small_reader
        super().__init__(stored, setup)
        config = self.config
        self.gives_kinds = base.gives_kinds and config.layout is None
        self._template = config.layout and Template(np.array(config.layout), config.turns)
        features, decode = partial(base.features, "read"), partial(base.decode, "read")
        self._widened = Widened(features, decode, base.config.crop_size, config.crop_size)

    @property
    def base(self) -> FittablePipeline:
        return self._base

    @property
    def report(self) -> Report:
        """Each point's cross-validated error; and straight after `fit`, the labels that look wrong."""
        config = self.config
        errors = {name: PointError(*error) for name, error in zip(config.names, config.errors, strict=False) if error}
        return Report(config.subjects, config.layout is None, errors, self._doubts)

    @property
    def scheme(self) -> Scheme:
        zoom = self.config.crop_size / self.base.config.crop_size
        return Scheme(self.config.names, self.config.mirror, zoom * self.base.scheme.context)

    @property
    def blueprints(self) -> list[Blueprint]:
        return [self.blueprint, *self.base.blueprints]

    @property
    def embedding_size(self) -> tuple[int, int]:
        return self.base.embedding_size

    def embed_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        return self.base.embed_boxes(image, boxes)

    def parts(self, embedding: np.ndarray) -> np.ndarray:
        return self.base.parts(embedding)

    def colours(self, embedding: np.ndarray) -> np.ndarray:
        return self.base.colours(embedding)

    def features(self, method: str, picture: np.ndarray) -> np.ndarray:
        return self.base.features(method, picture) if method == "scan" else self._widened.features(picture)

    def decode(self, method: str, features: np.ndarray) -> list[np.ndarray]:
        if method == "scan":
            return self.base.decode(method, features)
        features, results = self._widened.decode(features)
        known, known_scores, _, _, kinds, rolls, side, embedding, *pose = results
        found = self.engine.run("read", [features], embedding, marks_of(results))
        points, spreads, expected, scores, visible, belief = (values[0] for values in found)
        if self._template:
            box, roll = self._template.frame(points, scores, 2 / self.scheme.context)
            centre, side, rolls, pose = centres(box), sides(box) / 2, _chances(roll, len(rolls)), []
        else:
            centre = known[-1]
            if self.base.scheme.is_face and not self.scheme.is_face:  # as the base's threshold expects
                belief = belief * self.base.scheme.sureness(known_scores) ** SUPPORT
            points = likeliest_shape(points, spreads, expected, self.blueprint.weights["decoder.modes"])
        return [np.vstack([points, centre]), scores, visible, belief, kinds, rolls, side, embedding, *pose]

    def _own_network(self) -> Blueprint:
        return Blueprint("zoo.models.fitted:PointReader", self.config.reader, part(self.stored.weights, READER))


def _chances(roll: float, count: int) -> np.ndarray:
    """Of `count` equal steps around the circle, of which `roll` is the mean."""
    return np.maximum(0, 1 - np.abs((np.arange(count) - roll * count / 360 + count / 2) % count - count / 2))


def base_of(stored: StoredModel) -> StoredModel:
    """The `faces` model inside a fitted one."""
    assert isinstance(stored.config, FittedConfig)
    return StoredModel(stored.config.base, part(stored.weights, BASE))
