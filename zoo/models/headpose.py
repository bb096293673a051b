"""Head angles: heatmaps of the points of one rigid 3D shape, hidden ones included, and the pose that fits them.

After Tourani et al., CVPR 2025.
https://openaccess.thecvf.com/content/CVPR2025/html/Tourani_Unsupervised_Discovery_of_Facial_Landmarks_and_Head_Pose_CVPR_2025_paper.html
"""

import torch
from torch import Tensor

from zoo.models.heatmaps import Heatmaps
from zoo.nn.matching import locate
from zoo.nn.network import Signature, pictures
from zoo.nn.rigid import Pose
from zoo.store.configs import HeadPoseConfig


class HeadPose(Heatmaps):
    config: HeadPoseConfig
    shape: Tensor  # (K, 3), at rest

    def __init__(self, config: HeadPoseConfig) -> None:
        super().__init__(config)
        self.register_buffer("shape", torch.zeros(len(config.mirror), 3))

    def signatures(self) -> dict[str, Signature]:
        return {"orient": Signature(pictures(self.config.crop_size), ("rotations",), batched=True)}

    def pose(self, logits: Tensor) -> Pose:
        """From heatmaps (N, K, H, W)."""
        points, scores = locate(logits)
        return Pose.fit(self.shape, points, scores.detach(), steps=3)

    def orient(self, crops: Tensor) -> tuple[Tensor]:
        """`crops` (N, S, S, 3) → rotations (N, 3, 3)."""
        return (self.pose(self.heatmaps(crops)).rotation,)
