"""The layers from which the backbone, the neck and the heads are built."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *, dilation: int = 1, groups: int = 1
) -> nn.Sequential:
    padding = (kernel - 1) // 2 * dilation
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False),
        nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03),
        nn.SiLU(),
    )


def spatial(inputs: int, outputs: int, depthwise: bool, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """A 3 × 3 convolution, which nano splits into a depthwise and a pointwise one."""
    if depthwise:
        return convolution(inputs, inputs, 3, stride, dilation=dilation, groups=inputs) + convolution(inputs, outputs)
    return convolution(inputs, outputs, 3, stride, dilation=dilation)


class CrossStage(nn.Module):
    """Half of the channels go through the bottlenecks, and half go round them."""

    def __init__(self, inputs: int, outputs: int, depth: int, depthwise: bool, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self._residual = residual
        self.through = convolution(inputs, half)
        self.bypass = convolution(inputs, half)
        self.bottlenecks = nn.ModuleList(convolution(half, half) + spatial(half, half, depthwise) for _ in range(depth))
        self.join = convolution(2 * half, outputs)

    def forward(self, features: Tensor) -> Tensor:
        deep = self.through(features)
        for bottleneck in self.bottlenecks:
            deep = deep + bottleneck(deep) if self._residual else bottleneck(deep)
        joined: Tensor = self.join(torch.cat([deep, self.bypass(features)], 1))
        return joined


class PyramidPooling(nn.Module):
    """Maxima over 5, 9 and 13 cells, each found by pooling the last one again."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = convolution(width, width // 2)
        self.join = convolution(2 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.narrow(features)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        joined: Tensor = self.join(torch.cat(pooled, 1))
        return joined
