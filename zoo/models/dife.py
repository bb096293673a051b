"""Dense Interspecies Face Embedding (Yang, Jeon, Nam and Kim, NeurIPS 2022).

https://proceedings.neurips.cc/paper_files/paper/2022/file/d71a4a6c796cacd9b8a298589943cdf3-Paper-Conference.pdf
"""

import torch
from torch import Tensor

from zoo.models.embedding import Embedding
from zoo.nn.matching import with_mirror_image
from zoo.nn.named_points import NamedPoints
from zoo.nn.network import Signature, pictures
from zoo.store.configs import DifeConfig


class Dife(Embedding):
    config: DifeConfig
    part_centres: Tensor  # (parts, C)
    outline: Tensor  # (C + 1,), a plane with the head on its positive side
    palette: Tensor  # (C, 3), from a vector to a colour
    partners: Tensor  # this and the next two are the config's constants
    leeway: Tensor
    pull_reach: Tensor

    def __init__(self, config: DifeConfig) -> None:
        super().__init__(config)
        width = config.encoder.up[-1]
        self.points = NamedPoints(len(config.names), config.supports, config.species, config.channels, width)
        self.register_buffer("part_centres", torch.zeros(config.parts, config.channels))
        self.register_buffer("outline", torch.zeros(config.channels + 1))
        self.register_buffer("palette", torch.zeros(config.channels, 3))

    def signatures(self) -> dict[str, Signature]:
        crops = pictures(self.config.crop_size)
        free = {f"points.{name}": axes for name, axes in NamedPoints.FREE.items()} | {"partners": (0,)}
        return {
            "locate": Signature(crops, ("points", "scores"), free, batched=True),
            "locate_with_mirror_image": Signature(crops, ("points", "scores"), free, batched=True),
            "embed": Signature(crops, ("embedding",)),
        }

    def locate(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """`crops` (N, S, S, 3) → points (N, K, 2) in crop coordinates, and scores (N, K)."""
        return self.points(self.points.logits(*self(crops)), self.leeway, self.pull_reach)

    def locate_with_mirror_image(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The same, for a config with `mirror`."""
        logits = self.points.logits(*self(torch.cat([crops, crops.flip(2)])))
        return self.points(with_mirror_image(logits, self.partners), self.leeway, self.pull_reach)

    def embed(self, crops: Tensor) -> tuple[Tensor]:
        """(N, S, S, 3) → unit vectors (N, H, W, C)"""
        return (self(crops)[0].permute(0, 2, 3, 1),)
