"""The pipeline of `faces-large`, which finds heads itself, and reads each from a view that is turned upright."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from zoo.backbones.vit_weights import PATCH, first_blocks, load_checkpoint
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Candidate, Spotter
from zoo.errors import InputError
from zoo.faces import Faces
from zoo.geometry.boxes import sides, to_photo
from zoo.geometry.windows import resampled
from zoo.media.exposure import brightened
from zoo.models.faces_scheme import NAMES
from zoo.pipeline.base import Setup
from zoo.pipeline.embedding import EmbeddingPipeline
from zoo.pipeline.photos import Photo
from zoo.runtime.blueprint import Blueprint
from zoo.runtime.workers import in_parallel
from zoo.store.configs import FacesConfig, VitConfig
from zoo.store.folders import StoredModel
from zoo.visibility import VISIBLE

WITHOUT_DOWNLOAD = "dife-all"
MARGIN = 0.03  # of a found box's side, around its outermost point


class FacesPipeline(EmbeddingPipeline):
    config: FacesConfig
    gives_kinds = finds_heads = True

    def __init__(self, stored: StoredModel, setup: Setup) -> None:
        super().__init__(stored, setup)
        config = self.config
        try:
            weights = load_checkpoint(config.backbone, config.backbone_width, max(config.depth, config.finder_depth))
        except InputError as error:
            raise InputError(
                f"this model's backbone cannot be had: {error}. The model {WITHOUT_DOWNLOAD} needs no download; "
                "it suits people and pets that face the camera"
            ) from error
        self._backbones = {
            method: Blueprint(
                "zoo.backbones.vit:Vit",
                VitConfig(width=config.backbone_width, depth=depth),
                first_blocks(weights, depth),
            )
            for method, depth in (("scan", config.finder_depth), ("read", config.depth))
        }
        self._engines = {method: setup.placement.engine(blueprint) for method, blueprint in self._backbones.items()}

    @property
    def names(self) -> list[str]:
        return list(NAMES)

    @property
    def blueprints(self) -> list[Blueprint]:
        return [*super().blueprints, *self._backbones.values()]

    @property
    def embedding_size(self) -> tuple[int, int]:
        return 2 * self.config.crop_size // PATCH, self.config.channels

    @property
    def spotter(self) -> Spotter:
        return Spotter(
            partial(self._run, "scan"), partial(self._run, "read"), self.config.crop_size, self.config.threshold
        )

    def features(self, method: str, picture: np.ndarray) -> np.ndarray:
        """What the backbone gives the network's `method` for a `picture` (H, W, 3): (h, w, F)."""
        return self._engines[method].run("features", [picture])[0][0]

    def decode(self, method: str, features: np.ndarray) -> list[np.ndarray]:
        return [values[0] for values in self.engine.run(method, [features])]

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        return list(in_parallel(self._faces, list(photos)))

    def embed_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        cells = self.embedding_size[0]
        grid = (2 * np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 1) / cells - 1
        heads = zip(self._follow(brightened(image), boxes), to_photo(grid, boxes), strict=True)
        vectors = np.array([resampled(head.embedding, head.window.to_view(places)) for head, places in heads], "f4")
        return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).reshape(len(boxes), cells, cells, -1)

    def _run(self, method: str, picture: np.ndarray) -> list[np.ndarray]:
        return self.decode(method, self.features(method, picture))

    def _follow(self, image: Image.Image, boxes: np.ndarray) -> list[Sighting]:
        return list(in_parallel(partial(self.spotter.follow, image), [Candidate(box) for box in boxes]))

    def _faces(self, photo: Photo) -> Faces:
        image = brightened(photo.image)
        found = self.spotter(image) if photo.boxes is None else self._follow(image, photo.boxes)
        heads, boxes = list(in_parallel(partial(self.spotter.settle, image), found)), photo.boxes
        if boxes is None:
            heads.sort(key=lambda head: -sides(_whole_head(head)))
            boxes = np.array([_whole_head(head) for head in heads])
        points = np.reshape([head.points for head in heads], (-1, len(NAMES), 2))
        scores = np.reshape([head.scores for head in heads], (-1, len(NAMES)))
        # Nobody can see a point that is off the photo, however sure its place is.
        scores[((points < -0.5) | (points > np.array(photo.image.size) - 0.5)).any(-1)] *= 0.9 * VISIBLE
        kinds = [self.config.kinds[head.kinds.argmax()] for head in heads]
        return Faces(boxes, points, NAMES, scores, box_scores=[head.score for head in heads], kinds=kinds)


def _whole_head(head: Sighting) -> np.ndarray:
    """Its box, grown to hold a long muzzle or ears."""
    seen, margin = head.points[head.scores >= VISIBLE], MARGIN * sides(head.box)
    corners = np.vstack([head.box.reshape(2, 2), seen - margin, seen + margin])
    return np.concatenate([corners.min(0), corners.max(0)])
