"""Muon (Jordan et al., 2024): momentum, made nearly orthogonal before each step.

PyTorch's own always works in BF16, which takes longer than the whole backward pass on a processor without it.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_RMS = 0.2  # so that one learning rate suits both


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Sequence[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            matrix = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            update = _orthogonal(matrix) if len(matrix) <= matrix.shape[1] else _orthogonal(matrix.T).T
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * _ADAM_RMS * max(matrix.shape) ** 0.5)


def _orthogonal(wide: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    wide = wide / wide.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide
