"""DINOv2's vision transformer (Oquab et al. 2023, https://arxiv.org/abs/2304.07193), read at every third block.

Unlike the class in transformers, it can stop early, and exports as one graph for pictures of any size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.backbones.dinov2 import standardised
from zoo.backbones.vit_weights import HEAD_WIDTH, PATCH, POSITIONS, TAP_EVERY
from zoo.nn.network import Network, Signature, pictures
from zoo.store.configs import VitConfig

EPSILON = 1e-6


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, EPSILON), nn.LayerNorm(width, EPSILON)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = self.qkv(self.norm1(x)).unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        x = x + self.out(((queries @ keys.transpose(2, 3)).softmax(-1) @ values).transpose(1, 2).flatten(2))
        return x + self.fc2(F.gelu(self.fc1(self.norm2(x))))


class Vit(Network):
    def __init__(self, config: VitConfig) -> None:
        super().__init__(config)
        width = config.width
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.first_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(width, POSITIONS, POSITIONS))
        self.blocks = nn.ModuleList(Block(width) for _ in range(config.depth))

    def signatures(self) -> dict[str, Signature]:
        return {"features": Signature(pictures(5 * PATCH, 6 * PATCH), ("features",), {"images": (1, 2)})}

    def features(self, images: Tensor) -> tuple[Tensor]:
        """uint8 (N, 14h, 14w, 3) → each tap's normalised patch tokens, side by side: (N, h, w, taps × width)."""
        cells = self.patches(standardised(images))
        count, width, rows, columns = cells.shape
        positions = _resampling(rows, cells) @ (self.positions @ _resampling(columns, cells).T)
        tokens = (cells + positions).flatten(2).transpose(1, 2)
        x, taps = torch.cat([self.first_token.expand(count, -1, -1), tokens], 1), []
        for number, block in enumerate(self.blocks, 1):
            x = block(x)
            if number % TAP_EVERY == 0:
                taps.append(F.layer_norm(x[:, 1:], (width,)))
        return (torch.cat(taps, 2).view(count, rows, columns, len(taps) * width),)


def _resampling(count: int, like: Tensor) -> Tensor:
    """Bicubic resizing along one axis as a matrix (count, POSITIONS), which is far quicker on 384 channels."""
    identity = torch.eye(POSITIONS, dtype=like.dtype, device=like.device)
    return F.interpolate(identity[None, None], (count, POSITIONS), mode="bicubic")[0, 0]
