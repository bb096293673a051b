"""DINOv2 patch features (Oquab et al. 2023), with or without registers."""

import torch
from torch import Tensor

from zoo.hardware import fast_dtype

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Dinov2:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype | None = None) -> None:
        """`name` is a Hub id or a folder. By default it runs in bfloat16 where that is native."""
        from transformers import AutoModel

        dtype = dtype or fast_dtype(device)
        self.network = AutoModel.from_pretrained(name, use_safetensors=True, dtype=dtype).to(device).eval()

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        """uint8 (N, H, W, 3) → float32 (N, H / patch, W / patch, C)"""
        pixels = images.to(self.network.device) / 255
        pixels = (pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(STD)
        tokens = self.network(pixels.permute(0, 3, 1, 2).to(self.network.dtype)).last_hidden_state
        rows, columns = (side // self.network.config.patch_size for side in images.shape[1:3])
        return tokens[:, -rows * columns :].unflatten(1, (rows, columns)).float()
