"""The adapter Γ, which fits a set of tokens to one image."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.matching import grid

BLOCKS, HEADS = 2, 4
MAX_CELLS = 16  # along each side; a larger latent is cut into patches


class Attend(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, HEADS, batch_first=True)

    def forward(self, tokens: Tensor, image: Tensor | None = None) -> Tensor:
        queries = self.norm(tokens)
        context = queries if image is None else image
        # With so few tokens, the plain products train faster than the fused kernel that need_weights=False takes.
        return tokens + self.attention(queries, context, context)[0]


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before, self.cross, self.after = Attend(width), Attend(width), Attend(width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor, image: Tensor) -> Tensor:
        tokens = self.after(self.cross(self.before(tokens), image))
        return tokens + self.mlp(tokens)


class Adapter(nn.Module):
    def __init__(self, token_width: int, latent_width: int, cells: int, width: int) -> None:
        """The latents are `cells` wide."""
        super().__init__()
        self.patch = max(1, cells // MAX_CELLS)
        self.narrow = nn.Linear(token_width, width)
        self.see = nn.Linear(latent_width * self.patch**2, width)
        self.place, self.norm = nn.Linear(2, width), nn.LayerNorm(width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(BLOCKS))
        self.widen = nn.Linear(width, token_width, bias=False)
        nn.init.zeros_(self.widen.weight)  # so that adding it to trained tokens changes nothing at first

    def forward(self, tokens: Tensor, latents: Tensor) -> Tensor:
        """(T, D) and (N, Z, h, w) → (N, T, D)"""
        patches = F.pixel_unshuffle(latents, self.patch) if self.patch > 1 else latents
        image = self.norm(self.see(patches.flatten(2).mT) + self.place(grid(patches.shape[-1], latents.device)))
        hidden = torch.stack([self.narrow(tokens)] * len(latents))
        for block in self.blocks:
            hidden = block(hidden, image)
        return tokens + self.widen(hidden)
