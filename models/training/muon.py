"""Muon (Jordan et al., 2024): momentum, made nearly orthogonal before each step.

PyTorch's own always works in BF16, which takes longer than the whole backward pass on a processor without it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_RMS = 0.2  # so that one learning rate suits both


class Muon(torch.optim.Optimizer):
    """Kernels of one shape are stepped together, as a GPU would otherwise wait for each small call."""

    def __init__(self, kernels: Sequence[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for kernel in (each for each in group["params"] if each.grad is not None):
            by_shape[kernel.shape].append(kernel)
        for shape, kernels in by_shape.items():
            gradients = torch.stack([kernel.grad for kernel in kernels]).flatten(2)
            if "momenta" not in (state := self.state[kernels[0]]):
                state["momenta"] = torch.zeros_like(gradients)
            matrices = gradients.lerp_(state["momenta"].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
            rows, columns = matrices.shape[1:]
            updates = _orthogonal(matrices) if rows <= columns else _orthogonal(matrices.mT).mT
            for kernel, update in zip(kernels, updates.reshape(-1, *shape), strict=True):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update, alpha=group["lr"] * _ADAM_RMS * max(rows, columns) ** 0.5)


def _orthogonal(wide: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    wide = wide / torch.linalg.matrix_norm(wide, keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = wide.bmm(wide.mT)
        wide = wide.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide
