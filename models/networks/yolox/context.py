"""What stands between each output of the backbone and the neck."""

from typing import Literal

import torch
from torch import Tensor, nn

from models.networks.yolox.blocks import convolution, spatial

Context = Literal["none", "se", "context"]

DILATIONS = (1, 3, 5)
_SQUEEZE = 16


class SqueezeExcite(nn.Module):
    """Weighs each channel by what the whole image holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // _SQUEEZE, 8)
        self.gate = nn.Sequential(nn.Linear(width, narrow), nn.ReLU(), nn.Linear(narrow, width), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        weights: Tensor = self.gate(features.float().mean((2, 3)))
        return features * weights[:, :, None, None]


class DilatedContext(nn.Module):
    """Three reaches side by side, weighed and then fused."""

    def __init__(self, width: int, depthwise: bool) -> None:
        super().__init__()
        branch = width // 2
        self.branches = nn.ModuleList(spatial(width, branch, depthwise, dilation=each) for each in DILATIONS)
        self.weigh = SqueezeExcite(branch * len(DILATIONS))
        self.fuse = convolution(branch * len(DILATIONS), width)

    def forward(self, features: Tensor) -> Tensor:
        fused: Tensor = self.fuse(self.weigh(torch.cat([branch(features) for branch in self.branches], 1)))
        return fused


def context_module(context: Context, width: int, depthwise: bool) -> nn.Module:
    if context == "context":
        return DilatedContext(width, depthwise)
    return SqueezeExcite(width) if context == "se" else nn.Identity()
