"""Landmarks as learned tokens that attend into a frozen backbone (Tourani et al., CVPR 2025).

https://openaccess.thecvf.com/content/CVPR2025/html/Tourani_Unsupervised_Discovery_of_Facial_Landmarks_and_Head_Pose_CVPR_2025_paper.html
"""

import torch
from torch import Tensor, nn

from zoo.backbones.attention import AttentionBackbone, load_backbone
from zoo.nn.adapter import Adapter
from zoo.nn.matching import favour, locate, with_mirror_image
from zoo.nn.network import Network
from zoo.nn.pose_head import PoseHead, rotation_from_rows
from zoo.nn.shapes import ShapePrior, expected_places
from zoo.store.configs import LEEWAY, SgllConfig


class Sgll(Network):
    config: SgllConfig
    mean_shape: Tensor  # (K, 2)
    shape_modes: Tensor  # (2K, 2K)

    def __init__(self, config: SgllConfig) -> None:
        super().__init__(config)
        self.tokens = nn.Parameter(torch.randn(config.landmarks + config.other_tokens, config.sizes[0]))
        self.adapter = Adapter(*config.sizes, config.adapter_width)
        self.pose = PoseHead(config.landmarks, config.sizes[1]) if config.pose else None
        self.register_buffer("mean_shape", torch.zeros(config.landmarks, 2))
        self.register_buffer("shape_modes", torch.zeros(2 * config.landmarks, 2 * config.landmarks))

    @property
    def backbone(self) -> AttentionBackbone:
        with torch.inference_mode(False):
            return load_backbone(self.config.kind, self.config.backbone, self.device)

    def forward(self, latents: Tensor, adapted: bool = True) -> Tensor:
        """The backbone's latents (N, Z, h, w) → the landmarks' logits (N, K, H, W)."""
        tokens = self.adapter(self.tokens, latents) if adapted else self.tokens[None]
        return self.backbone.cross_attention(latents, tokens, noisy=self.training)[:, : self.config.landmarks]

    def locate(self, crops: Tensor) -> tuple[Tensor, ...]:
        """`crops` (N, S, S, 3) → points (N, K, 2) in crop coordinates, scores (N, K), and any rotations (N, 3, 3)."""
        return self.from_latents(
            self.backbone.encode(torch.cat([crops, crops.flip(2)]) if self.config.mirror else crops)
        )

    def from_latents(self, latents: Tensor) -> tuple[Tensor, ...]:
        """As `locate`. With partners in the config, the latents of the crops' mirror images follow theirs."""
        logits = self(latents)
        found = self.read(logits)
        rotations = [self.pose(latents, *found)] if self.pose else []
        if self.config.mirror:
            found = self.read(with_mirror_image(logits, torch.tensor(self.config.mirror, device=self.device)))
            rotations = [_with_mirror_pose(*both.chunk(2)) for both in rotations]
        return (*found, *rotations)

    def read(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Points (N, K, 2) and scores (N, K). Each takes the peak that fits the rest, which settles left and right."""
        return locate(
            logits, favour(logits, expected_places(logits, ShapePrior(self.mean_shape, self.shape_modes)), LEEWAY)
        )


def _with_mirror_pose(plain: Tensor, mirrored: Tensor) -> Tensor:
    """The mean (N, 3, 3) of the rotations that were read in crops and in their mirror images."""
    flip = plain.new_tensor([-1, 1, 1])
    return rotation_from_rows(plain + mirrored * flip.outer(flip))
