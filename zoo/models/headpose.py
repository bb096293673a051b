"""Head angles: heatmaps of the points of one rigid 3D shape, hidden ones included, and the pose that fits them."""

from typing import Literal

import torch
from torch import Tensor

from zoo.models.heatmaps import HeatmapConfig, HeatmapModel
from zoo.nn.matching import locate
from zoo.nn.rigid import Pose


class HeadPoseConfig(HeatmapConfig):
    method: Literal["headpose"] = "headpose"


class HeadPose(HeatmapModel):
    config: HeadPoseConfig
    shape: Tensor  # (K, 3), at rest
    gives_angles = True
    exported = ("orient", "rotations")

    def __init__(self, config: HeadPoseConfig) -> None:
        super().__init__(config)
        self.register_buffer("shape", torch.zeros(len(config.mirror), 3))

    def pose(self, logits: Tensor) -> Pose:
        """From heatmaps (N, K, H, W)."""
        points, scores = locate(logits)
        return Pose.fit(self.shape, points, scores.detach(), steps=3)

    def orient(self, crops: Tensor) -> tuple[Tensor]:
        return (self.pose(self.heatmaps(crops)).rotation,)
