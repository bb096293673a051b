"""What a dense embedding gives: corresponding points, face parts and colours."""

from collections import defaultdict
from functools import cached_property
from io import IOBase

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from zoo.errors import InputError
from zoo.faces import Faces, as_array, numbered
from zoo.geometry.boxes import reach, squares, to_crop, to_photo
from zoo.media.images import ImageInput, describe, load_image
from zoo.pipeline.base import Pipeline
from zoo.pipeline.photos import open_photo
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.engines import Engine
from zoo.runtime.workers import together
from zoo.store.configs import MatcherConfig

MAX_REACH = 1.6  # half box widths from a head's centre, past which a point is not on that head
MAX_QUERIES = 10_000


class EmbeddingPipeline(Pipeline):
    """A subclass gives `embed_boxes` and its size. Its weights hold `part_centres`, `outline` and `palette`."""

    @property
    def embedding_size(self) -> tuple[int, int]:
        """The cells along each side, and the channels."""
        raise NotImplementedError

    def embed_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        """float32 unit vectors (N, H, W, C) over the square around each of one or more `boxes` (N, 4)."""
        raise NotImplementedError

    @property
    def descriptor_size(self) -> tuple[int, int]:
        """As `embedding_size`, of `describe_boxes`."""
        return self.embedding_size

    def describe_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        """The unit vectors (N, H, W, D) that `transfer` compares: the embedding, unless a subclass adds to it."""
        return self.embed_boxes(image, boxes)

    @property
    def blueprints(self) -> list[Blueprint]:
        return [*super().blueprints, self._matching]

    def embed(self, image: ImageInput, boxes: ArrayLike | None = None) -> np.ndarray:
        """Unit vectors (N, C, H, W) over the square around each head, in `annotate`'s order.

        Args:
            image: A path, a PIL image or an RGB array.
            boxes: Heads (N, 4). Otherwise they are found.
        """
        (photo, heads, _), (cells, channels) = self._heads(image, boxes), self.embedding_size
        vectors = self.embed_boxes(photo, heads) if len(heads) else np.empty((0, cells, cells, channels), "f4")
        return vectors.transpose(0, 3, 1, 2)

    def transfer(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None = None,
        target_box: ArrayLike | None = None,
    ) -> Faces:
        """The places on each head in `target` that correspond to `points` in `source`, named p0, p1 and so on.

        Args:
            source: The image that the points are on.
            points: (K, 2), in its pixels. Each is read from the head that it lies on.
            target: The image to find them in.
            source_box: The one head (4,) to read from. Otherwise the heads are found.
            target_box: Likewise, the one head to move them to.
        """
        boxes, box_scores, (found, scores, _) = self._compare(source, points, target, source_box, target_box)
        return Faces(boxes, to_photo(found, boxes), numbered(found.shape[1]), scores, box_scores=box_scores)

    def similarity(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None = None,
        target_box: ArrayLike | None = None,
    ) -> np.ndarray:
        """For `transfer`'s arguments, the cosine maps (N, K, H, W) whose peaks it gives, over each target head."""
        return self._compare(source, points, target, source_box, target_box)[2][-1]

    def parts(self, embedding: np.ndarray) -> np.ndarray:
        """`embed`'s (N, C, H, W) → face parts (N, H, W), numbered alike on every species, and -1 off the head."""
        cosines = np.einsum("pc,nchw->nphw", self.stored.weights["part_centres"], embedding)
        plane = self.stored.weights["outline"]
        return np.where(np.einsum("c,nchw->nhw", plane[:-1], embedding) + plane[-1] > 0, cosines.argmax(1), -1)

    def colours(self, embedding: np.ndarray) -> np.ndarray:
        """`embed`'s (N, C, H, W) → uint8 pictures (N, H, W, 3) in which corresponding places share a colour."""
        values = np.einsum("nchw,cd->nhwd", embedding, self.stored.weights["palette"])
        return np.clip(128 + 70 * values, 0, 255).astype(np.uint8)

    @property
    def _matching(self) -> Blueprint:
        cells, channels = self.descriptor_size
        return Blueprint("zoo.models.matcher:Matcher", MatcherConfig(cells=cells, channels=channels), {})

    @cached_property
    def _matcher(self) -> Engine:
        return self.setup.placement.engine(self._matching)

    def _heads(self, image: ImageInput, boxes: ArrayLike | None) -> tuple[Image.Image, np.ndarray, np.ndarray]:
        """The decoded image, and its given or found boxes with their scores."""
        photo = open_photo(image, boxes)
        if photo.boxes is None or photo.box_scores is None:
            return photo.image, *self.find(photo.image)
        return photo.image, photo.boxes, photo.box_scores

    def _targets(self, image: ImageInput, box: ArrayLike | None) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """The heads' boxes, their scores, and each one's descriptors (H, W, D)."""
        photo, boxes, scores = self._heads(image, _listed(box))
        return boxes, scores, list(self.describe_boxes(photo, boxes)) if len(boxes) else []

    def _compare(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None,
        target_box: ArrayLike | None,
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """The target's boxes, their scores, and what `match` gives in them. The two photos are read side by side."""
        # Threads must not both decode one image that PIL has only opened, or read one open file.
        source, target = (
            load_image(image) if isinstance(image, Image.Image | IOBase) else image for image in (source, target)
        )
        queries, targets = together(
            lambda: self._queries(source, points, source_box), lambda: self._targets(target, target_box)
        )
        boxes, scores, descriptors = targets
        if len(boxes) == 0:
            shapes = ((2,), (), (self.descriptor_size[0],) * 2)
            return boxes, scores, [np.empty((0, len(queries), *shape), "f4") for shape in shapes]
        return boxes, scores, self._matcher.run("match", descriptors, queries)

    def _queries(self, source: ImageInput, points: ArrayLike, box: ArrayLike | None) -> np.ndarray:
        """The descriptors (K, D) of `points`, each read from the head that it lies on."""
        name, queries = describe(source), as_array(points, "points", -1, 2)
        if not 0 < len(queries) <= MAX_QUERIES:
            raise InputError(f"{name}: give 1 to {MAX_QUERIES:,} points to transfer, got {len(queries):,}")
        if not np.isfinite(queries).all():
            raise InputError(f"{name}: a point to transfer is NaN or infinite")
        photo, boxes, _ = self._heads(source, _listed(box))
        if len(boxes) == 0:
            raise InputError(f"{name}: no head was found to transfer from; give its box as source_box")
        gaps = reach(queries, boxes)
        if gaps.min(0).max() > MAX_REACH:
            raise InputError(f"{name}: the point {queries[gaps.min(0).argmax()].tolist()} is not on a head")
        # A point just outside its box, such as an ear's tip, gets a wider crop; the others keep theirs.
        widths = np.where(gaps.min(0) > 1, np.ceil(gaps.min(0) * 5 + 0.1) / 5, 1)
        views, descriptors = defaultdict(list), np.empty((len(queries), self.descriptor_size[1]), "f4")
        for index, view in enumerate(zip(gaps.argmin(0).tolist(), widths.tolist(), strict=True)):
            views[view].append(index)
        for (head, width), rows in views.items():
            field = squares(boxes[head], width)
            places = to_crop(queries[rows], field).astype("f4")
            maps = list(self.describe_boxes(photo, field[None]))
            descriptors[rows] = self._matcher.run("describe", maps, places)[0][0]
        return descriptors


def _listed(box: ArrayLike | None) -> np.ndarray | None:
    return None if box is None else as_array(box, "a box", 4)[None]
