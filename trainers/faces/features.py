"""The backbone's features of each planned picture, computed once and kept outside the project as bytes."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm.auto import tqdm

from trainers.faces.pictures import Picture
from zoo.files import atomic, cache_folder
from zoo.runtime.workers import in_parallel

STEP = 1 / 16  # of a stored feature; the decoders clip theirs to the range that this leaves


def with_progress[T, U](work: Callable[[T], U], pictures: Sequence[T], title: str) -> Iterable[U]:
    return tqdm(
        in_parallel(work, pictures), desc=title, total=len(pictures), unit="picture", leave=False, mininterval=5
    )


def dropped_out(features: Tensor, channels: float, patches: float = 0) -> Tensor:
    """`features` (N, h, w, C) without these shares of their `channels` and `patches`, in place."""
    features.mul_(F.dropout(torch.ones_like(features[:, :1, :1]), channels))
    return features.mul_(torch.rand_like(features[..., :1]) >= patches) if patches else features


class FeatureCache:
    def __init__(self, name: str, backbone: Callable[[np.ndarray], np.ndarray]) -> None:
        """`backbone`, which is called `name`, takes a picture (H, W, 3) to its features (h, w, C)."""
        self.folder = cache_folder() / "features" / hashlib.sha256(name.encode()).hexdigest()[:16]
        self.backbone = backbone

    def fill(self, pictures: Sequence[Picture]) -> None:
        missing = [picture for picture in pictures if not self._path(picture).exists()]
        for _ in with_progress(self.read, missing, "Features"):
            pass

    def read(self, picture: Picture) -> np.ndarray:
        """int8 (h, w, C)"""
        if not (path := self._path(picture)).exists():
            with atomic(path) as draft:
                np.save(draft, np.rint(self.backbone(picture.render()) / STEP).clip(-127, 127).astype(np.int8))
        return np.load(path)

    def features(self, picture: Picture) -> np.ndarray:
        """float32 (h, w, C)"""
        return self.read(picture) * np.float32(STEP)

    def batch(self, pictures: Sequence[Picture], device: torch.device) -> Tensor:
        """(N, h, w, C)"""
        return torch.from_numpy(np.stack([self.read(picture) for picture in pictures])).to(device).float().mul_(STEP)

    def _path(self, picture: Picture) -> Path:
        digest = picture.digest
        return self.folder / digest[:2] / f"{digest}.npy"
