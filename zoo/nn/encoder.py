"""The small convolutional U-net (https://arxiv.org/abs/1505.04597) under every small model."""

from contextlib import ExitStack
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.store.configs import EncoderConfig

COVERED = 0.9  # the share of images for which a range holds all of its activation


class Conv(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        padding = kernel // 2 if kernel > stride else 0
        super().__init__(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class Patches(Conv):
    """Over 4×4 patches that do not overlap. With each row of one as 12 channels, 8-bit kernels are twice as fast."""

    def forward(self, rows: Tensor) -> Tensor:
        """(N, 12, H, W / 4) → (N, C, H / 4, W / 4)"""
        kernel = cast(Tensor, self[0].weight).permute(0, 3, 1, 2).reshape(-1, 12, 4, 1)
        return self[1](F.conv2d(rows, kernel, stride=(4, 1)))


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
        self.down, self.in_patches = nn.ModuleList(), config.first_stride == 4
        for inputs, (width, blocks) in zip(widths, config.down, strict=False):
            stride = 2 if self.down else config.first_stride
            shrink = (Patches if stride == 4 else Conv)(inputs, width, max(3, stride), stride)
            self.down.append(nn.Sequential(shrink, nn.ReLU(True), *(Residual(width) for _ in range(blocks))))
        self.up = nn.ModuleList(map(Up, [widths[-1], *config.up], widths[-2:0:-1], config.up))

    @property
    def activations(self) -> int:
        """How many maps it computes: one for each convolution and each sum."""
        return sum(isinstance(part, Conv | Residual | Up) for part in self.modules())

    def forward(self, images: Tensor) -> Tensor:
        """RGB from 0 to 255, (N, H, W, 3) with sides that `deepest_stride` divides → (N, C, H / stride, W / stride)"""
        pixels = images.reshape(*images.shape[:2], -1, 12) if self.in_patches else images
        x, skips = pixels.permute(0, 3, 1, 2) / 64 - 2, []
        for stage in self.down:
            x = stage(x)
            skips.append(x)
        for stage, skip in zip(self.up, skips[-2::-1], strict=False):
            x = stage(x, skip)
        return x

    @torch.no_grad()
    def ranges(self, images: Tensor) -> Tensor:
        """The range (L, 2) of each activation on typical `images`, in order. A rectified one counts after that."""
        extents: list[Tensor] = []

        def note(maps: Tensor) -> None:
            extents.append(torch.stack([-maps.amin((1, 2, 3)), maps.amax((1, 2, 3))], 1).cpu())

        with ExitStack() as hooks:
            for part in self.modules():
                ends: list[nn.Module] = [part] if isinstance(part, nn.ReLU | Residual | Up) else []
                if isinstance(part, Residual | Up):
                    linear, last = (part.narrow, part.mix) if isinstance(part, Up) else (part.second, part.second)
                    hooks.enter_context(last.register_forward_pre_hook(lambda _, inputs: note(inputs[0])))
                    ends.append(linear)
                for end in ends:
                    hooks.enter_context(end.register_forward_hook(lambda _, __, output: note(output)))
            for batch in images.split(16):
                self(batch.round())
        each = torch.stack([torch.cat(extents[index :: self.activations]) for index in range(self.activations)])
        return each.quantile(COVERED, dim=1).clamp(min=0) * torch.tensor([-1, 1])
