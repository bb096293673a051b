"""Heads of any species, as peaks of a heatmap of centres, after CenterNet (https://arxiv.org/abs/1904.07850)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.encoder import Encoder
from zoo.nn.network import Network, Signature, pictures
from zoo.store.configs import FinderConfig


class Finder(Network):
    config: FinderConfig

    def __init__(self, config: FinderConfig) -> None:
        super().__init__(config)
        self.encoder = Encoder(config.encoder)
        self.head = nn.Conv2d(config.encoder.up[-1], 4, 1)
        self.scout = Finder(FinderConfig(encoder=config.scout)) if config.scout else None
        with torch.no_grad():
            self.head.get_parameter("bias").copy_(torch.tensor([-3.0, 0, 0, 0]))  # most cells hold no head

    def signatures(self) -> dict[str, Signature]:
        unit = self.config.encoder.deepest_stride
        maps = Signature(pictures(6 * unit, 10 * unit), ("scores", "offsets", "sides"), {"images": (1, 2)}, unit, True)
        judge = Signature(pictures(self.config.crop_size), ("centres", "shares", "scores"))
        return {"maps": maps, "judge": judge} | ({"scout.maps": self.scout.signatures()["maps"]} if self.scout else {})

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, H, W, 3) → for each of M cells, a logit (N, M), a head's centre (N, M, 2) and its side (N, M)."""
        logits, offsets, side = self._predict(images)
        return logits.flatten(1), self.cells(images) + offsets.flatten(2).mT, side.flatten(1)

    def maps(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, H, W, 3) → scores (N, h, w), zero but at their peaks; offsets (N, 2, h, w) from the cells; and sides."""
        logits, offsets, side = self._predict(images)
        return (logits.sigmoid() * (logits == F.max_pool2d(logits, 3, 1, 1)))[:, 0], offsets, side[:, 0]

    def judge(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The head in the middle of `crops` (N, S, S, 3): its centre (N, 2), its share of the crop, and its score."""
        (logits, centres, side), size = self(crops), self.config.crop_size
        logits = logits.masked_fill((self.cells(crops) - (size - 1) / 2).norm(dim=-1) > size / 6, -torch.inf)
        votes = (logits.softmax(1)[:, None] @ torch.cat([centres + 0.5, side[..., None]], -1))[:, 0] / size
        return 2 * votes[:, :2] - 1, votes[:, 2], logits.topk(4).values.sigmoid().mean(1)

    def _predict(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, offsets, side = self.head(self.encoder(images)).float().split([1, 2, 1], 1)
        return logits, offsets * self.config.TYPICAL / 2, side.clamp(-2, 2).exp() * self.config.TYPICAL

    def cells(self, images: Tensor) -> Tensor:
        """The centres (M, 2) of the output's cells, in the pixels of `images` (N, H, W, 3)."""
        stride = self.config.encoder.stride
        y, x = (torch.arange(0, side, stride, device=images.device) + (stride - 1) / 2 for side in images.shape[1:3])
        return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).flatten(0, 1)
