"""What `fit` makes of a `faces` model: that model, with its finder tuned, and a decoder of the user's points."""

import torch
from torch import Tensor

from zoo.models.faces import FacesNetwork
from zoo.models.small_faces import SmallFacesNetwork
from zoo.models.spotting import NEAR
from zoo.nn.matching import favour
from zoo.nn.network import Network, Signature
from zoo.nn.point_decoder import PointDecoder, PointMaps, estimates
from zoo.store.configs import FacesConfig, FittedConfig, PointReaderConfig

FOUND = ("points", "spreads", "expected", "scores", "visible", "belief")


class PointReader(Network):
    config: PointReaderConfig

    def __init__(self, config: PointReaderConfig) -> None:
        super().__init__(config)
        self.decoder = PointDecoder(config.sizes, config.points)

    def signatures(self) -> dict[str, Signature]:
        sizes = self.config.sizes
        inputs = {
            "features": torch.zeros(1, sizes.cells, sizes.cells, sizes.inputs),
            "embedding": torch.zeros(1, 2 * sizes.cells, 2 * sizes.cells, sizes.channels),
            "marks": torch.zeros(1, sizes.marks, 3),
        }
        each_point = (*self.decoder.PER_POINT, "anchors", "leeway")
        free = {name: (0,) for name in self.state_dict() if name.split(".")[1] in each_point}
        return {"read": Signature(inputs, FOUND, free)}

    def read(self, features: Tensor, embedding: Tensor, marks: Tensor) -> tuple[Tensor, ...]:
        """A view's `features` (N, h, w, F), and the base's `embedding` and `marks` there → its `results`."""
        return self.results(self.decoder(self.decoder.tokens(features), embedding, marks), marks)

    def results(self, maps: PointMaps, marks: Tensor) -> tuple[Tensor, ...]:
        """Points (N, K, 2), their spreads (N, K, 2, 2), where they were expected, and then probabilities."""
        (points, spreads), visible = estimates(maps.heatmaps), maps.visible.sigmoid()
        scores = visible * favour(maps.heatmaps, points, NEAR).exp().sum((2, 3))
        return points, spreads, self.decoder.expected(marks), scores, visible, maps.belief.sigmoid()


class FittedNetwork(Network):
    """Every weight of a fitted model, to check them against. Its two parts run on their own."""

    def __init__(self, config: FittedConfig) -> None:
        super().__init__(config)
        self.base = (
            FacesNetwork(config.base) if isinstance(config.base, FacesConfig) else SmallFacesNetwork(config.base)
        )
        self.reader = PointReader(config.reader)
