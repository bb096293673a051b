"""`faces-small`: what `faces-large` gives, from two small encoders that are part of the model."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.models.spotting import POSED, READ, SCANNED, SpottingNetwork
from zoo.nn.decoders import ROLLS, CentreMaps, Reading, Scan
from zoo.nn.encoder import Encoder
from zoo.nn.matching import cell_centres, normalised
from zoo.nn.network import Signature, pictures
from zoo.store.configs import EncoderConfig, SmallFacesConfig

WIDTH = 64  # of a token
SHARPNESS = 4  # of the heatmaps, which a single layer would be slow to learn


class SmallFinder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.encoder, self.head = Encoder(config), CentreMaps(config.up[-1])

    def features(self, images: Tensor) -> tuple[Tensor]:
        """(N, H, W, 3) → (N, h, w, F)"""
        return (self.encoder(images).permute(0, 2, 3, 1),)

    def forward(self, features: Tensor) -> Scan:
        return self.head.scan(features.permute(0, 3, 1, 2))


class SmallReader(nn.Module):
    """Single layers give the maps. What is said of the whole head is read from pooled tokens and from its points."""

    def __init__(self, config: SmallFacesConfig) -> None:
        super().__init__()
        fine, points = config.encoder.up[-1], len(config.names)
        self.splits = [points, 1, len(config.kinds), ROLLS, 1, 6, 1]
        self.maps, self.projection = nn.Conv2d(fine, 2 * points + 1, 1), nn.Conv2d(fine, config.channels, 1)
        self.narrow, self.focus = nn.Linear(4 * fine, WIDTH), nn.Linear(WIDTH, 3)
        self.places = nn.Parameter(0.2 * torch.randn(config.cells // 2, config.cells // 2, WIDTH))
        sizes = (4 * WIDTH + 3 * points + 2, 3 * WIDTH, 3 * WIDTH)
        self.summary = nn.Sequential(
            nn.Linear(*sizes[:2]), nn.ReLU(), nn.Linear(*sizes[1:]), nn.ReLU(), nn.Linear(sizes[2], sum(self.splits))
        )

    def forward(self, features: Tensor) -> tuple[Reading, Tensor, Tensor]:
        """(N, h, w, F) → also the rotation (N, 3, 3) in the view, and the logit (N,) of its being about right."""
        fine, points = features.unflatten(3, (2, 2, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2), self.splits[0]
        fine = fine.permute(0, 3, 1, 2)
        heatmaps, seen = (SHARPNESS * self.maps(fine).float()).split([points + 1, points], 1)
        chances = normalised(heatmaps.detach()).exp()
        seen = (chances[:, :points] * seen).sum((2, 3))
        places = torch.cat([chances.sum(2), chances.sum(3)], 1) @ cell_centres(fine.shape[2], fine.device)
        tokens = (self.narrow(features) + self.places).relu().flatten(1, 2)
        pooled = (self.focus(tokens).softmax(1).mT @ tokens).flatten(1)
        summary = self.summary(torch.cat([tokens.mean(1), pooled, 3 * places, seen.detach().sigmoid()], 1)).float()
        visible, head, kinds, rolls, log_side, axes, sure = summary.split(self.splits, 1)
        vectors = F.normalize(self.projection(fine).float().permute(0, 2, 3, 1), dim=-1).permute(0, 3, 1, 2)
        reading = Reading(heatmaps, visible + seen, head[:, 0], kinds, rolls, log_side[:, 0] / 4, vectors)
        return reading, _rotation(axes), sure[:, 0]


def _rotation(axes: Tensor) -> Tensor:
    """From how far its x and z axes are from rest (N, 6) to the rotation (N, 3, 3)."""
    z = F.normalize(axes[:, 3:] + axes.new_tensor([0, 0, 1]))
    y = F.normalize(torch.linalg.cross(z, axes[:, :3] + axes.new_tensor([1, 0, 0])))
    return torch.stack([torch.linalg.cross(y, z), y, z], 2)


class SmallFacesNetwork(SpottingNetwork):
    config: SmallFacesConfig
    finder: SmallFinder

    def __init__(self, config: SmallFacesConfig) -> None:
        super().__init__(config, len(config.names))
        self.finder, self.encoder, self.reader = SmallFinder(config.scout), Encoder(config.encoder), SmallReader(config)

    def signatures(self) -> dict[str, Signature]:
        config, unit = self.config, self.config.scout.deepest_stride
        head = torch.zeros(1, config.cells // 2, config.cells // 2, 4 * config.encoder.up[-1])
        signatures = {
            "finder.features": Signature(pictures(3 * unit, 5 * unit), ("features",), {"images": (1, 2)}, unit),
            "scan": Signature({"features": torch.zeros(1, 5, 6, config.scout.up[-1])}, SCANNED, {"features": (1, 2)}),
            "features": Signature(pictures(config.crop_size), ("features",)),
            "read": Signature({"features": head}, READ + POSED * config.pose),
        }
        return {name: signature._replace(batched=True) for name, signature in signatures.items()}

    def features(self, views: Tensor) -> tuple[Tensor]:
        """(N, S, S, 3) → (N, h, w, F), each token of which holds two cells by two, as a backbone's patch does."""
        cells = self.encoder(views).permute(0, 2, 3, 1)
        return (cells.unflatten(1, (-1, 2)).unflatten(3, (-1, 2)).transpose(2, 3).flatten(3),)

    def read(self, features: Tensor) -> tuple[Tensor, ...]:
        """A head's `features` (N, h, w, F) → its `results`."""
        reading, rotation, sure = self.reader(features)
        return self.results(reading) + (rotation, sure.sigmoid()) * self.config.pose
