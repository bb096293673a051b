"""Muon (Jordan et al. 2024) for the hidden convolutions, AdamW for the rest.

torch.optim.Muon takes only matrices, and always computes in bfloat16, which many CPUs emulate slowly.
"""

from typing import Any

import torch
from torch import Tensor, nn

from zoo.nn.hardware import fast_dtype

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.7750, 2.0315)  # Newton-Schulz coefficients that push singular values towards 1


class Muon(torch.optim.AdamW):
    def __init__(self, module: nn.Module, learning_rate: float, weight_decay: float) -> None:
        kernels = [p for p in module.parameters() if p.ndim == 4 and min(p.shape[:2]) >= 16]
        others = [p for p in module.parameters() if not any(p is kernel for kernel in kernels)]
        groups: list[dict[str, Any]] = [{"params": kernels, "weight_decay": weight_decay}, {"params": others}]
        super().__init__(groups, lr=learning_rate, weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            if not self.state[kernel]:  # AdamW cannot load a state without a step
                self.state[kernel].update(momentum=torch.zeros_like(kernel), step=torch.zeros(()))
            momentum = self.state[kernel]["momentum"]
            direction = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM).permute(0, 2, 3, 1)
            matrix = direction.flatten(1)
            update = _orthogonalise(matrix).reshape(direction.shape).permute(0, 3, 1, 2)
            # Scaled to the size of an AdamW update, so that one learning rate serves both.
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.add_(update, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)
            kernel.grad = None  # so that AdamW passes over it
        return super().step(closure)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    a, b, c = QUINTIC
    x = (matrix / (matrix.norm() + 1e-7)).to(fast_dtype(matrix.device))
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
