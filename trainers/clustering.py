"""k-means on tensors."""

import torch
from sklearn.cluster import KMeans
from torch import Tensor

MAX_VECTORS = 20_000  # that it sees


def k_means(vectors: Tensor, count: int, weights: Tensor | None = None) -> Tensor:
    """`vectors` (N, C), with any `weights` (N,) → centres (count, C). It draws from PyTorch's generator."""
    chosen = torch.randperm(len(vectors))[:MAX_VECTORS]
    fit = KMeans(count, n_init=max(1, 100 // count), max_iter=100, random_state=int(torch.randint(2**31, ())))
    fit.fit(vectors[chosen].numpy(), sample_weight=None if weights is None else weights[chosen].numpy())
    return torch.from_numpy(fit.cluster_centers_)
