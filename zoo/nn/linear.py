"""Small linear systems, solved with matrix products alone: ONNX has no solver."""

import torch
import torch.nn.functional as F
from torch import Tensor

DOUBLINGS = 24  # each doubles the condition number that it can bear; past these, float32 is the limit


def solve(system: Tensor, targets: Tensor) -> Tensor:
    """`system` (N, M, M) is symmetric and positive definite; `targets` is (N, M, K).

    It sums the series (1 + E + E² + ...) b, which each squaring of [[E, b], [0, 1]] makes twice as long.
    """
    size, count = targets.shape[1:]
    identity = torch.eye(size, device=system.device)
    scales = (system * identity).sum(-1, keepdim=True).detach().rsqrt()
    balanced = system * scales * scales.mT
    bound = balanced.abs().sum(-1, keepdim=True).amax(1, keepdim=True).detach()  # on its eigenvalues
    upper = torch.cat([-balanced, scales * targets], 2) / bound
    series = F.pad(upper, (0, 0, 0, count)) + torch.eye(size + count, device=system.device)
    for _ in range(DOUBLINGS):
        series = series @ series
    return scales * series[:, :size, size:]
