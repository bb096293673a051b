"""The small convolutional U-net under every shipped model."""

from typing import Literal

import torch.nn.functional as F
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn


class Settings(BaseModel):
    """A validated config in which a mistyped key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class EncoderConfig(Settings):
    down: tuple[tuple[PositiveInt, int], ...] = Field(min_length=2)  # channels and residual blocks after each halving
    up: tuple[PositiveInt, ...] = Field(min_length=1)  # channels after each doubling on the way back
    first_stride: Literal[2, 4] = 2

    @property
    def stride(self) -> int:
        return self.deepest_stride >> len(self.up)

    @property
    def deepest_stride(self) -> int:
        return self.first_stride << (len(self.down) - 1)


class Conv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        padding = kernel // 2 if kernel > stride else 0
        super().__init__(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = Conv(channels, channels), Conv(channels, channels)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x).relu_()


class Up(nn.Module):
    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.narrow, self.mix = Conv(coarse, fine, kernel=1), Conv(fine, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(F.interpolate(self.narrow(coarse), scale_factor=2).add_(fine)).relu_()


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        widths = [3, *(width for width, _ in config.down)]
        self.down = nn.ModuleList()
        for inputs, (width, blocks) in zip(widths, config.down, strict=False):
            stride = 2 if self.down else config.first_stride
            shrink = Conv(inputs, width, max(3, stride), stride)
            self.down.append(nn.Sequential(shrink, nn.ReLU(True), *(Residual(width) for _ in range(blocks))))
        self.up = nn.ModuleList(map(Up, [widths[-1], *config.up], widths[-2:0:-1], config.up))

    @property
    def activations(self) -> int:
        """How many maps it computes: one for each convolution and each sum."""
        return sum(isinstance(part, Conv | Residual | Up) for part in self.modules())

    def forward(self, images: Tensor) -> Tensor:
        """RGB from 0 to 255, (N, H, W, 3) with sides that `deepest_stride` divides → (N, C, H / stride, W / stride)"""
        x, skips = (images / 64 - 2).permute(0, 3, 1, 2), []
        for stage in self.down:
            x = stage(x)
            skips.append(x)
        for stage, skip in zip(self.up, skips[-2::-1], strict=False):
            x = stage(x, skip)
        return x
