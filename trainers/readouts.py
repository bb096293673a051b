"""Linear readouts of a finished embedding."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor


def separating_plane(vectors: Tensor, inside: Tensor) -> Tensor:
    """Weights and a bias (C + 1,) that give the logit of `inside` (N,) from `vectors` (N, C)."""
    if inside.all():
        return torch.zeros(vectors.shape[1] + 1)
    spread = vectors.std(0).mean()
    fit = LogisticRegression(max_iter=1000).fit((vectors / spread).numpy(), inside.numpy())
    return torch.tensor([*fit.coef_[0] / float(spread), *fit.intercept_], dtype=torch.float32)


def palette(vectors: Tensor) -> Tensor:
    """The three main components of `vectors` (N, C), scaled to unit variance: (C, 3)."""
    variances, axes = torch.linalg.eigh(vectors.T.cov())
    return (axes / variances.clamp(min=1e-6).sqrt())[:, -3:].contiguous()
