"""Learning without forgetting (Li and Hoiem 2016): on some faces, a model is to give what an earlier one gave."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from trainers.boxes import Crops
from zoo.fitting.augment import CONTEXT, Warp, occlude, recolour
from zoo.models.dife import Dife
from zoo.nn.hardware import fast_dtype


class Kept(NamedTuple):
    views: Tensor  # (N, S, S, 3)
    embedding: Tensor  # (N, C, H, W), the keeper's
    features: Tensor  # (N, F, H, W)

    def loss(self, embedding: Tensor, features: Tensor) -> Tensor:
        """The features count too, since the named points' corrections read them."""
        cosines = (embedding * self.embedding).sum(1) + F.cosine_similarity(features.float(), self.features)
        return (2 - cosines).mean()


class Keeping:
    def __init__(self, keeper: Dife, faces: Crops, device: torch.device) -> None:
        self.keeper, self.faces, self.device = keeper.to(device).eval(), faces, device

    @torch.no_grad()
    def batch(self, count: int, shape_change: float, rng: np.random.Generator) -> Kept:
        crops = self.faces.crops[rng.choice(len(self.faces.odds), count, p=self.faces.odds).tolist()].to(self.device)
        warp = Warp.random(count, shape_change, rng.random() < 0.5, self.device)
        views = occlude(recolour(warp.render(crops, CONTEXT, self.keeper.config.crop_size)), 0.15)
        views = views.permute(0, 2, 3, 1).contiguous()
        with torch.autocast(self.device.type, torch.bfloat16, fast_dtype(self.device) == torch.bfloat16):
            embedding, features = self.keeper(views)
        return Kept(views, embedding, features.float())
