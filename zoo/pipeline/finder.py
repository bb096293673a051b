"""The pipeline that gives boxes alone."""

from collections.abc import Sequence

import numpy as np

from zoo.detection.search import Search
from zoo.faces import Faces
from zoo.pipeline.base import Pipeline
from zoo.pipeline.photos import Photo
from zoo.runtime.workers import in_parallel
from zoo.store.configs import FinderConfig


class FinderPipeline(Pipeline):
    config: FinderConfig
    finds_heads = True

    @property
    def exported(self) -> str:
        return "maps"

    @property
    def search(self) -> Search:
        return Search(self.config, self.engine)

    def read(self, photos: Sequence[Photo]) -> list[Faces]:
        return list(in_parallel(self._heads, list(photos)))

    def _heads(self, photo: Photo) -> Faces:
        boxes, scores = self.search.find(photo.image) if photo.boxes is None else (photo.boxes, None)
        return Faces(boxes, np.empty((len(boxes), 0, 2)), [], box_scores=scores)
