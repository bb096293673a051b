"""The pipeline of the `dife` models: named points, an embedding, and `fit`."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from PIL import Image

from zoo.pipeline.base import Labelled
from zoo.pipeline.crops import LandmarkPipeline
from zoo.pipeline.embedding import EmbeddingPipeline
from zoo.pipeline.photos import Photo
from zoo.store.configs import DifeConfig


class DifePipeline(LandmarkPipeline, EmbeddingPipeline):
    config: DifeConfig

    @property
    def names(self) -> list[str]:
        return list(self.config.names)

    @property
    def locator(self) -> str:
        return "locate_with_mirror_image" if self.config.mirror else "locate"

    @property
    def embedding_size(self) -> tuple[int, int]:
        return self.config.crop_size // self.config.encoder.stride, self.config.channels

    def embed_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        return self.engine.run("embed", Photo(image, boxes).crops(self.config.crop_size))[0]

    @property
    def descriptor_size(self) -> tuple[int, int]:
        cells, channels = self.embedding_size
        return cells, 2 * channels if self.config.mirror_transfer else channels

    def describe_boxes(self, image: Image.Image, boxes: np.ndarray) -> np.ndarray:
        """With the mirror image's vectors beside the plain ones, a cosine is the mean of the two views'."""
        if not self.config.mirror_transfer:
            return self.embed_boxes(image, boxes)
        crops = Photo(image, boxes).crops(self.config.crop_size)
        (vectors,) = self.engine.run("embed", [*crops, *(np.fliplr(pixels).copy() for pixels in crops)])
        plain, mirrored = np.split(vectors, 2)
        return np.concatenate([plain, mirrored[:, :, ::-1]], -1) / 2**0.5

    def fit(self, labelled: Labelled, mirror_pairs: Iterable[Sequence[str]] | None = None) -> Self:
        """A new model that annotates your own points. This one is unchanged.

        Args:
            labelled: (image, `Faces`) pairs, or the path of labels in any format. Points are matched up by name.
            mirror_pairs: The names that swap in a mirror image, such as [("a", "b")]. By default those that differ
                by left and right, and then those that lie opposite each other.
        """
        from zoo.fitting.labels import in_found_boxes, read_labelled
        from zoo.fitting.tuning import fit

        names, photos = read_labelled(labelled)
        boxed, device = (in_found_boxes(photo, self) for photo in photos), self.setup.placement.device
        return self.with_weights(fit(self.blueprint, self.card, names, boxed, mirror_pairs, device))
