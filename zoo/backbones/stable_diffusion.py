"""Stable Diffusion 1.x, 2.1 and XL as an attention backbone, read as in Hedlin et al. (2024)."""

from typing import Any

import torch
import torch.nn.functional as F
from diffusers import AutoPipelineForText2Image
from diffusers.models.attention_processor import Attention, AttnProcessor2_0
from torch import Tensor

LAYERS = 4  # the first transformer blocks on the U-net's way up
LEVELS, NOISIEST = 50, 10  # training draws from the 10 lowest of 50 noise levels, and use takes the lowest
MAP_SIZE = 64


class Recorder(AttnProcessor2_0):
    """Attends as usual, and keeps the layer's input."""

    seen: Tensor  # (N, H·W, C)

    def __call__(self, attn: Attention, hidden_states: Tensor, *args: Any, **options: Any) -> Tensor:
        self.seen = hidden_states
        return super().__call__(attn, hidden_states, *args, **options)


class StableDiffusion:
    def __init__(self, name: str, device: torch.device) -> None:
        self.pipeline = AutoPipelineForText2Image.from_pretrained(
            name,
            use_safetensors=True,
            safety_checker=None,
            dtype=torch.float32,  # else the text encoder alone takes the type in its config
        ).to(device)
        self.device, self.unet = device, self.pipeline.unet.requires_grad_(False)
        self.token_width = self.unet.config.cross_attention_dim
        self.latent_width = self.unet.config.in_channels
        self.blocks = [block for block in self.unet.up_blocks.modules() if hasattr(block, "attn2")][:LAYERS]
        for block in self.blocks:
            block.attn1.set_processor(Recorder())
            block.attn2.set_processor(Recorder())
        self.empty, _, *self.pooled = self._text("")  # only XL has a pooled embedding

    @torch.no_grad()
    def encode(self, crops: Tensor) -> Tensor:
        vae = self.pipeline.vae
        return (
            vae.encode(crops.to(self.device).permute(0, 3, 1, 2) / 127.5 - 1).latent_dist.mean
            * vae.config.scaling_factor
        )

    @torch.no_grad()
    def features(self, latents: Tensor) -> Tensor:
        self._run(latents, self.empty, noisy=False)
        maps = [_as_map(block.attn2.processor.seen, MAP_SIZE // 2) for block in self.blocks]
        return F.normalize(torch.cat([F.normalize(part - part.mean((2, 3), keepdim=True)) for part in maps], 1))

    @torch.no_grad()
    def self_attention(self, latents: Tensor) -> Tensor:
        self._run(latents, self.empty, noisy=False)
        layer = self.blocks[-1].attn1
        rows = _attention(layer, layer.processor.seen, layer.processor.seen)
        return rows.unflatten(2, (round(rows.shape[1] ** 0.5), -1))

    def cross_attention(self, latents: Tensor, tokens: Tensor, noisy: bool = False) -> Tensor:
        """Each cell's softmax over the tokens, from queries recomputed at `MAP_SIZE`; the mean of heads and layers."""
        tokens = tokens.expand(len(latents), -1, -1)
        self._run(latents, tokens, noisy)
        layers = [block.attn2 for block in self.blocks]
        maps = [_attention(layer, _as_map(layer.processor.seen, MAP_SIZE).flatten(2).mT, tokens) for layer in layers]
        return (torch.stack(maps).mean(0) + 1e-9).log().mT.unflatten(2, (MAP_SIZE, MAP_SIZE))

    def read(self, text: str) -> tuple[Tensor, slice]:
        return self._text(text)[0][0], slice(1, len(self.pipeline.tokenizer(text).input_ids) - 1)

    @torch.no_grad()
    def _text(self, text: str) -> tuple[Tensor, ...]:
        return self.pipeline.encode_prompt(
            text, device=self.device, num_images_per_prompt=1, do_classifier_free_guidance=False
        )

    def _run(self, latents: Tensor, tokens: Tensor, noisy: bool) -> None:
        count, scheduler = len(latents), self.pipeline.scheduler
        levels = torch.randint(NOISIEST, (count,)) if noisy else torch.zeros(count, dtype=torch.long)
        steps = levels * (scheduler.config.num_train_timesteps // LEVELS) + 1
        fixed = torch.Generator().manual_seed(0)
        noise = torch.randn(latents.shape) if noisy else torch.randn(latents.shape[1:], generator=fixed)
        kept = scheduler.alphas_cumprod[steps].to(latents)[:, None, None, None]
        size = latents.shape[-1] * self.pipeline.vae_scale_factor
        frame = latents.new_tensor([size, size, 0, 0, size, size]).expand(count, -1)
        extras = {"text_embeds": self.pooled[0].expand(count, -1), "time_ids": frame} if self.pooled else None
        noised = kept.sqrt() * latents + (1 - kept).sqrt() * noise.to(latents)
        self.unet(noised, steps.to(self.device), tokens.expand(count, -1, -1), added_cond_kwargs=extras)


def _as_map(cells: Tensor, size: int) -> Tensor:
    """(N, H·W, C) → (N, C, size, size)"""
    return F.interpolate(cells.mT.unflatten(2, (round(cells.shape[1] ** 0.5), -1)).float(), size, mode="bicubic")


def _attention(layer: Attention, cells: Tensor, context: Tensor) -> Tensor:
    """(N, M, C) and (N, T, D) → (N, M, T), the mean of the heads."""
    queries, keys = layer.head_to_batch_dim(layer.to_q(cells)), layer.head_to_batch_dim(layer.to_k(context))
    return layer.get_attention_scores(queries, keys).unflatten(0, (len(cells), -1)).float().mean(1)
