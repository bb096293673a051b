"""Small linear systems, solved with matrix products alone: ONNX has no solver."""

import torch
from torch import Tensor

DOUBLINGS = 20  # each doubles the condition number that it can bear


def solve(system: Tensor, targets: Tensor) -> Tensor:
    """`system` (N, M, M) is symmetric and positive definite; `targets` is (N, M, K). By Newton-Schulz iteration."""
    identity = torch.eye(system.shape[-1], device=system.device)
    scales = (system * identity).sum(-1, keepdim=True).detach().rsqrt()
    balanced = system * scales * scales.mT
    inverse = identity / balanced.abs().sum(-1, keepdim=True).amax(1, keepdim=True).detach()
    for _ in range(DOUBLINGS):
        inverse = inverse @ (2 * identity - balanced @ inverse)
    return scales * (inverse @ (scales * targets))
