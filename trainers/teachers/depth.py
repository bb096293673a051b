"""A monocular depth model through transformers, such as Depth Anything (Yang et al. 2024)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.backbones.dinov2 import standardised

SIZE = 252


class DepthModel:
    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import AutoModelForDepthEstimation

        self.network = (
            AutoModelForDepthEstimation.from_pretrained(name, use_safetensors=True, use_kernels=False).to(device).eval()
        )

    @torch.no_grad()
    def __call__(self, crops: Tensor, cells: int) -> Tensor:
        """uint8 (N, S, S, 3) → (N, 1, cells, cells), each of unknown scale, sign and offset."""
        parts = (
            F.interpolate(standardised(part.to(self.network.device)), SIZE, mode="bilinear") for part in crops.split(8)
        )
        return torch.cat(
            [F.adaptive_avg_pool2d(self.network(part).predicted_depth[:, None], cells).cpu() for part in parts]
        )
