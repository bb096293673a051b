"""The pipelines whose network reads the square around each head: for landmarks, or for angles."""

from collections.abc import Iterator, Sequence

import numpy as np

from zoo.faces import Faces, numbered
from zoo.geometry.boxes import to_photo
from zoo.geometry.rotations import to_angles
from zoo.pipeline.base import Pipeline, Setup
from zoo.pipeline.photos import Photo
from zoo.runtime.workers import in_parallel
from zoo.store.configs import SelfTrainConfig, SgllConfig
from zoo.store.folders import StoredModel


class CropPipeline(Pipeline):
    def run_on_crops(
        self, method: str, photos: Sequence[Photo], *shapes: tuple[int, ...]
    ) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Each photo's boxes, and its share of one call of `method`, whose results have `shapes` for one head."""
        each = in_parallel(lambda photo: photo.crops(self.config.crop_size), list(photos))
        crops, rows = [pixels for cut in each for pixels in cut], slice(0)
        results = self.engine.run(method, crops) if crops else [np.empty((0, *shape)) for shape in shapes]
        for photo in photos:
            assert photo.boxes is not None
            rows = slice(rows.stop, rows.stop + len(photo.boxes))
            yield photo.boxes, [values[rows] for values in results]


class LandmarkPipeline(CropPipeline):
    @property
    def locator(self) -> str:
        """The network's method from crops to points (N, K, 2) and scores (N, K)."""
        return "locate"

    @property
    def exported(self) -> str | None:
        return self.locator

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        names = self.names
        results = self.run_on_crops(self.locator, photos, (len(names), 2), (len(names),))
        return [Faces(boxes, to_photo(points, boxes), names, scores) for boxes, (points, scores) in results]


class SelfTrainPipeline(LandmarkPipeline):
    config: SelfTrainConfig

    @property
    def names(self) -> list[str]:
        return numbered(len(self.config.mirror))


class SgllPipeline(LandmarkPipeline):
    config: SgllConfig

    def __init__(self, stored: StoredModel, setup: Setup) -> None:
        super().__init__(stored, setup)
        self.gives_angles = self.config.pose

    @property
    def names(self) -> list[str]:
        return numbered(self.config.landmarks)

    @property
    def exported(self) -> None:
        """It runs inside its backbone."""

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        if not self.gives_angles:
            return super().read(photos)
        names = self.names
        results = self.run_on_crops("locate", photos, (len(names), 2), (len(names),), (3, 3))
        return [
            Faces(boxes, to_photo(points, boxes), names, scores, angles=to_angles(rotations.astype(float)))
            for boxes, (points, scores, rotations) in results
        ]


class PosePipeline(CropPipeline):
    gives_angles = True

    @property
    def exported(self) -> str:
        return "orient"

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        return [
            Faces(boxes, np.empty((len(boxes), 0, 2)), [], angles=to_angles(rotations.astype(float)))
            for boxes, (rotations,) in self.run_on_crops("orient", photos, (3, 3))
        ]
