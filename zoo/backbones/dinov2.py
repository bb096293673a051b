"""DINOv2 patch features (Oquab et al. 2023, https://arxiv.org/abs/2304.07193), with or without registers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.errors import InputError
from zoo.nn.hardware import fast_dtype
from zoo.nn.matching import similarity

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardised(images: Tensor) -> Tensor:
    """RGB from 0 to 255, (N, H, W, 3) → (N, 3, H, W), by ImageNet's statistics."""
    pixels = images / 255
    return ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(STD)).permute(0, 3, 1, 2)


class Dinov2:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype | None = None) -> None:
        """`name` is a Hub id or a folder. By default it runs in bfloat16 where that is native."""
        from transformers import AutoModel

        dtype = dtype or fast_dtype(device)
        self.network = (
            AutoModel.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, use_kernels=False, dtype=dtype
            )
            .to(device)
            .eval()
        )

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        """uint8 (N, H, W, 3) → float32 (N, H / patch, W / patch, C)"""
        tokens = self.network(standardised(images.to(self.network.device)).to(self.network.dtype)).last_hidden_state
        rows, columns = (side // self.network.config.patch_size for side in images.shape[1:3])
        return tokens[:, -rows * columns :].unflatten(1, (rows, columns)).float()


class Dinov2Attention(Dinov2):
    """DINOv2 has no cross-attention of its own, so tokens attend to its patches, at two depths, by dot products."""

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device)
        self.token_width = self.latent_width = 2 * self.network.config.hidden_size
        self.earlier = 2 * self.network.config.num_hidden_layers // 3  # which knows places better than parts

    @torch.no_grad()
    def encode(self, crops: Tensor) -> Tensor:
        output = self.network(
            standardised(crops.to(self.network.device)).to(self.network.dtype), output_hidden_states=True
        )
        side = crops.shape[1] // self.network.config.patch_size
        depths = (output.hidden_states[self.earlier], output.last_hidden_state)
        patches = torch.cat([F.layer_norm(part[:, -(side**2) :].float(), part.shape[2:]) for part in depths], -1)
        return patches.unflatten(1, (side, side)).permute(0, 3, 1, 2)

    def features(self, latents: Tensor) -> Tensor:
        return F.normalize(latents - latents.mean((2, 3), keepdim=True))

    @torch.no_grad()
    def self_attention(self, latents: Tensor) -> Tensor:
        block, heads = self.network.encoder.layer[self.earlier], self.network.config.num_attention_heads
        patches = block.norm1(latents[:, : self.latent_width // 2].flatten(2).mT.to(self.network.dtype))
        queries, keys = (
            project(patches).float().unflatten(2, (heads, -1)).transpose(1, 2)
            for project in (block.attention.q_proj, block.attention.k_proj)
        )
        return (queries @ keys.mT / keys.shape[-1] ** 0.5).softmax(-1).mean(1).unflatten(2, latents.shape[2:])

    def cross_attention(self, latents: Tensor, tokens: Tensor, noisy: bool = False) -> Tensor:
        return similarity(tokens / self.token_width**0.5, latents).float()

    def read(self, text: str) -> tuple[Tensor, slice]:
        raise InputError(f'DINOv2 reads no text, such as "{text}"; prompt it with points on an example, or not at all')
