"""Dense Interspecies Face Embedding (Yang, Jeon, Nam and Kim, NeurIPS 2022)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from PIL import Image
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from zoo.errors import InputError
from zoo.faces import Faces, as_array, numbered
from zoo.geometry.boxes import reach, squares, to_crop, to_photo
from zoo.geometry.crops import crop
from zoo.media.images import ImageInput, describe, load_image
from zoo.models.base import Labelled
from zoo.models.embedding import EmbeddingConfig, EmbeddingModel
from zoo.nn.matching import SHARPNESS, locate, sample, similarity, with_mirror_image
from zoo.nn.named_points import NamedPoints
from zoo.nn.shapes import LEEWAY
from zoo.pipeline.heads import Heads, cut_heads, head_boxes
from zoo.runtime.workers import together

MAX_REACH = 1.6  # half box widths from a head's centre, past which a point is not on that head
MAX_QUERIES = 10_000


class DifeConfig(EmbeddingConfig):
    method: Literal["dife"] = "dife"
    names: tuple[str, ...] = ()
    supports: PositiveInt = 24  # unnamed points that tell the face's shape
    species: PositiveInt = 1  # that have their own idea of where the named points lie
    parts: PositiveInt = 9
    leeway: PositiveFloat = LEEWAY  # how far a named point may stray from where the face's shape puts it
    pull_reach: PositiveFloat = LEEWAY  # within about this of that place, it is drawn towards it
    mirror: tuple[int, ...] = ()  # each named point's partner or -1; with these, the mirror image has its say too


class Dife(EmbeddingModel):
    config: DifeConfig
    part_centres: Tensor  # (parts, C)
    outline: Tensor  # (C + 1,), a plane with the head on its positive side
    palette: Tensor  # (C, 3), from a vector to a colour

    def __init__(self, config: DifeConfig) -> None:
        super().__init__(config)
        width = config.encoder.up[-1]
        self.points = NamedPoints(len(config.names), config.supports, config.species, config.channels, width)
        self.register_buffer("part_centres", torch.zeros(config.parts, config.channels))
        self.register_buffer("outline", torch.zeros(config.channels + 1))
        self.register_buffer("palette", torch.zeros(config.channels, 3))

    @property
    def names(self) -> list[str]:
        return list(self.config.names)

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        config = self.config
        logits = self.points.logits(*self(torch.cat([crops, crops.flip(2)]) if config.mirror else crops))
        if config.mirror:
            logits = with_mirror_image(logits, config.mirror + (-1,) * config.supports)
        return self.points(logits, config.leeway, config.pull_reach)

    def embed(self, image: ImageInput, boxes: ArrayLike | None = None) -> np.ndarray:
        """Unit vectors (N, C, H, W) over the square around each head, in `annotate`'s order."""
        return self._embed_heads(image, boxes)[1].transpose(0, 3, 1, 2)

    def transfer(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None = None,
        target_box: ArrayLike | None = None,
    ) -> Faces:
        """The places on each head in `target` that correspond to `points` (K, 2) in `source`."""
        heads, (found, scores, _) = self._compare(source, points, target, source_box, target_box)
        return Faces(
            heads.boxes, to_photo(found, heads.boxes), numbered(found.shape[1]), scores, box_scores=heads.box_scores
        )

    def similarity(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None = None,
        target_box: ArrayLike | None = None,
    ) -> np.ndarray:
        """The cosine maps (N, K, H, W) whose peaks `transfer` gives, over the square around each target head."""
        return self._compare(source, points, target, source_box, target_box)[1][-1]

    def fit(self, labelled: Labelled, mirror_pairs: Iterable[Sequence[str]] | None = None) -> "Dife":
        """A new model that annotates the points in `labelled`: (image, `Faces`) pairs, or a labels file."""
        from zoo.fitting.labels import read_labelled_faces
        from zoo.fitting.tuning import fit

        if isinstance(labelled, str | PathLike):
            return fit(self, read_labelled_faces(Path(labelled), self), mirror_pairs)
        return fit(self, labelled, mirror_pairs)

    def likeness(self, crops: Tensor) -> tuple[Tensor]:
        """How much each of `crops` (N, S, S, 3) looks like a face: (N,), from 0 to 1."""
        return (self.points.likeness(self(crops)[0]),)

    def embedding(self, crops: Tensor) -> tuple[Tensor]:
        """(N, S, S, 3) → unit vectors (N, H, W, C)"""
        return (self(crops)[0].permute(0, 2, 3, 1),)

    def looks(self, crops: Tensor, points: Tensor) -> tuple[Tensor]:
        """One of `crops` (1, S, S, 3) and `points` (1, K, 2) in it → unit vectors (1, K, C)."""
        return (F.normalize(sample(self(crops)[0], points), dim=-1),)

    def match(self, embedding: Tensor, looks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Find `looks` (1, K, C) in `embedding` (N, H, W, C): points (N, K, 2), scores, and cosines (N, K, H, W)."""
        cosines = similarity(looks, embedding.permute(0, 3, 1, 2))
        return *locate(SHARPNESS * cosines), cosines

    def parts(self, embedding: np.ndarray) -> np.ndarray:
        """`embed`'s (N, C, H, W) → face parts (N, H, W), numbered alike on every species, and -1 off the head."""
        cosines = np.einsum("pc,nchw->nphw", self.part_centres.cpu().numpy(), embedding)
        plane = self.outline.cpu().numpy()
        return np.where(np.einsum("c,nchw->nhw", plane[:-1], embedding) + plane[-1] > 0, cosines.argmax(1), -1)

    def colours(self, embedding: np.ndarray) -> np.ndarray:
        """`embed`'s (N, C, H, W) → uint8 pictures (N, H, W, 3) in which corresponding places share a colour."""
        values = np.einsum("nchw,cd->nhwd", embedding, self.palette.cpu().numpy())
        return np.clip(128 + 70 * values, 0, 255).astype(np.uint8)

    def _embed_heads(self, image: ImageInput, boxes: ArrayLike | None) -> tuple[Heads, np.ndarray]:
        """The heads and their unit vectors (N, H, W, C)."""
        heads = cut_heads(image, boxes, self.find, [self.config.crop_size])
        crops, size = heads.crops[self.config.crop_size], self.config.crop_size // self.config.encoder.stride
        if not crops:
            return heads, np.empty((0, size, size, self.config.channels), "f4")
        return heads, self.run("embedding", crops)[0]

    def _compare(
        self,
        source: ImageInput,
        points: ArrayLike,
        target: ImageInput,
        source_box: ArrayLike | None,
        target_box: ArrayLike | None,
    ) -> tuple[Heads, list[np.ndarray]]:
        """The target's heads, and what `match` gives on them. The two photos are read side by side."""
        # Threads must not both decode one image that PIL has only opened.
        source, target = (load_image(image) if isinstance(image, Image.Image) else image for image in (source, target))
        looks, embedded = together(
            lambda: self._queries(source, points, source_box), lambda: self._embed_heads(target, _listed(target_box))
        )
        heads, embeddings = embedded
        if len(embeddings) == 0:
            return heads, [np.empty((0, len(looks), *shape), "f4") for shape in ((2,), (), embeddings.shape[1:3])]
        return heads, self.run("match", list(embeddings), looks)

    def _queries(self, source: ImageInput, points: ArrayLike, box: ArrayLike | None) -> np.ndarray:
        """Unit vectors (K, C) at `points`, each read from the head that it lies on."""
        name, queries = describe(source), as_array(points, "points", -1, 2)
        if not 0 < len(queries) <= MAX_QUERIES:
            raise InputError(f"{name}: give 1 to {MAX_QUERIES:,} points to transfer, got {len(queries):,}")
        if not np.isfinite(queries).all():
            raise InputError(f"{name}: a point to transfer is NaN or infinite")
        photo = load_image(source)
        boxes, _ = head_boxes(photo, _listed(box), self.find, name)
        if len(boxes) == 0:
            raise InputError(f"{name}: no head was found to transfer from; give its box as source_box")
        gaps = reach(queries, boxes)
        if gaps.min(0).max() > MAX_REACH:
            raise InputError(f"{name}: the point {queries[gaps.min(0).argmax()].tolist()} is not on a head")
        # A point just outside its box, such as an ear's tip, gets a wider crop; the others keep theirs.
        widths = np.where(gaps.min(0) > 1, np.ceil(gaps.min(0) * 5 + 0.1) / 5, 1)
        views, vectors = defaultdict(list), np.empty((len(queries), self.config.channels), "f4")
        for index, view in enumerate(zip(gaps.argmin(0).tolist(), widths.tolist(), strict=True)):
            views[view].append(index)
        for (head, width), rows in views.items():
            field = squares(boxes[head], width)
            places = to_crop(queries[rows], field).astype("f4")
            vectors[rows] = self.run("looks", [crop(photo, field, self.config.crop_size)], places)[0][0]
        return vectors


def _listed(box: ArrayLike | None) -> np.ndarray | None:
    return None if box is None else as_array(box, "a box", 4)[None]
