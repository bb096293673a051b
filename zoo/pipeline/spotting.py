"""The pipeline of every model that finds heads itself, and reads each from a view that is turned upright."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from zoo.detection.following import Follower
from zoo.detection.sightings import Sighting
from zoo.detection.spotter import Candidate, Spotter
from zoo.detection.tiles import Tiling
from zoo.faces import Faces
from zoo.geometry.boxes import sides, to_photo
from zoo.geometry.rotations import to_angles
from zoo.geometry.windows import cell_grid, resampled
from zoo.media.exposure import brightened
from zoo.models.faces_scheme import FACE, Scheme
from zoo.pipeline.base import Setup
from zoo.pipeline.embedding import EmbeddingPipeline
from zoo.pipeline.photos import Photo
from zoo.pipeline.video import Following
from zoo.runtime.workers import in_parallel
from zoo.store.configs import SpottingConfig
from zoo.store.folders import StoredModel
from zoo.visibility import VISIBLE

MARGIN = 0.03  # of a found box's side, around its outermost point


class SpottingPipeline(EmbeddingPipeline):
    """A subclass gives `tiling`, `features` and the embedding's size."""

    config: SpottingConfig
    tiling: Tiling
    small_reader = False
    gives_kinds = finds_heads = True

    def __init__(self, stored: StoredModel, setup: Setup) -> None:
        super().__init__(stored, setup)
        self.gives_angles = self.gives_angle_scores = self.config.pose

    @property
    def scheme(self) -> Scheme:
        return FACE

    @property
    def names(self) -> list[str]:
        return list(self.scheme.names)

    @property
    def spotter(self) -> Spotter:
        scan, read = (partial(self._run, method) for method in ("scan", "read"))
        size, threshold = self.config.crop_size, self.config.threshold
        return Spotter(scan, read, size, threshold, self.scheme, self.tiling, self.small_reader)

    @property
    def following(self) -> Following | None:
        return None if self.setup.finder_chosen else Following(Follower(self.spotter), self.to_faces)

    def features(self, method: str, picture: np.ndarray) -> np.ndarray:
        """What the network's `method`, "scan" or "read", takes for a `picture` (H, W, 3): (h, w, F)."""
        raise NotImplementedError

    def decode(self, method: str, features: np.ndarray) -> list[np.ndarray]:
        return [values[0] for values in self.engine.run(method, [features])]

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        def faces(photo: Photo) -> Faces:
            return self.to_faces(self.sight(photo.image, photo.boxes), photo.image.size, photo.boxes)

        return list(in_parallel(faces, list(photos)))

    def sight(self, image: Image.Image, boxes: np.ndarray | None = None) -> list[Sighting]:
        """The head in each of `boxes` (N, 4), or else every head, largest first."""
        image = brightened(image)
        found = self.spotter(image) if boxes is None else self._follow(image, boxes)
        heads = list(in_parallel(partial(self.spotter.settle, image, always=self.small_reader), found))
        return sorted(heads, key=lambda head: -sides(_whole_head(head))) if boxes is None else heads

    def to_faces(self, heads: Sequence[Sighting], size: tuple[int, int], boxes: np.ndarray | None = None) -> Faces:
        """`heads` in a photo of `size`, with their own boxes unless `boxes` (N, 4) were given."""
        names = self.scheme.names
        points = np.reshape([head.points for head in heads], (-1, len(names), 2))
        scores = np.reshape([head.scores for head in heads], (-1, len(names)))
        # Nobody can see a point that is off the photo, however sure its place is.
        scores[((points < -0.5) | (points > np.array(size) - 0.5)).any(-1)] *= 0.9 * VISIBLE
        posed = self.gives_angles
        return Faces(
            [_whole_head(head) for head in heads] if boxes is None else boxes,
            points,
            names,
            scores,
            angles=to_angles(np.array([head.rotation for head in heads]).reshape(-1, 3, 3)) if posed else None,
            box_scores=[head.score for head in heads],
            kinds=[self.config.kinds[head.kinds.argmax()] for head in heads] if self.gives_kinds else None,
            angle_scores=[head.rotation_score for head in heads] if posed else None,
        )

    def embed_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        cells = self.embedding_size[0]
        heads = zip(self._follow(brightened(image), boxes), to_photo(cell_grid(cells), boxes), strict=True)
        vectors = np.array([resampled(head.embedding, head.window.to_view(places)) for head, places in heads], "f4")
        return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).reshape(len(boxes), cells, cells, -1)

    def _run(self, method: str, picture: np.ndarray) -> list[np.ndarray]:
        return self.decode(method, self.features(method, picture))

    def _follow(self, image: Image.Image, boxes: np.ndarray) -> list[Sighting]:
        return list(in_parallel(partial(self.spotter.follow, image), [Candidate(box) for box in boxes]))


def _whole_head(head: Sighting) -> np.ndarray:
    """Its box, grown to hold a long muzzle or ears."""
    seen, margin = head.points[head.scores >= VISIBLE], MARGIN * sides(head.box)
    corners = np.vstack([head.box.reshape(2, 2), seen - margin, seen + margin])
    return np.concatenate([corners.min(0), corners.max(0)])
