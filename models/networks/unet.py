"""DTA-Unet, and the plain U-Net that it builds on.

It adds dynamic convolution decomposition, triplet attention after each level, and attention gates on
the skips. All three pool over the whole input, so a trained network belongs to one tile size.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 5


class DynamicConvolution(nn.Module):
    """A 3 × 3 convolution whose kernel is λ(x)·W + P (I + Φ(x)) Q for each sample.

    It is computed as static convolutions and one batched product, which exports where a kernel for
    each sample doesn't.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.latent = math.isqrt(4 * inputs)
        hidden = max(4, inputs // 2)
        self.static = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.q = nn.Sequential(nn.Conv2d(inputs, self.latent, 1, bias=False), nn.BatchNorm2d(self.latent))
        self.fused_norm = nn.BatchNorm2d(self.latent)
        self.p = nn.Conv2d(self.latent, outputs, 1, bias=False)
        self.summary = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU())
        self.phi = nn.Linear(hidden, self.latent**2)
        self.gain = nn.Linear(hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        summary = self.summary(x.permute(0, 2, 3, 1).mean(1).mean(1))
        gain = 2 * functional.hardsigmoid(self.gain(summary))
        phi = self.phi(summary).reshape(-1, self.latent, self.latent)
        z = self.q(x)
        pixels = z.permute(0, 2, 3, 1)
        fused = (pixels.flatten(1, 2) @ phi.transpose(1, 2)).reshape(pixels.shape).permute(0, 3, 1, 2)
        y: Tensor = self.static(x) * gain[:, :, None, None] + self.p(z + self.fused_norm(fused))
        return y


class TripletAttention(nn.Module):
    """Three gates, each made from the maximum and mean along one of rows, columns and channels."""

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.ModuleList(
            nn.Sequential(nn.Conv2d(2, 1, 7, padding=3, bias=False), nn.BatchNorm2d(1), nn.Sigmoid()) for _ in range(3)
        )

    def forward(self, x: Tensor) -> Tensor:
        # Each gate broadcasts along the axis that it pooled. The work is in the order of memory, channels last.
        pixels = x.permute(0, 2, 3, 1)
        by_column, by_row, by_pixel = (
            gate(torch.stack([pixels.max(axis).values, pixels.mean(axis)], 1)).squeeze(1).unsqueeze(axis) / 3
            for axis, gate in enumerate(self.gates, 1)
        )
        y: Tensor = (pixels * (by_column + by_row + by_pixel)).permute(0, 3, 1, 2)
        return y


class AttentionGate(nn.Module):
    """Weighs each pixel of a skip by how well it agrees with the coarser level's view."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner = max(1, width // 2)
        self.from_skip = nn.Sequential(nn.Conv2d(width, inner, 1, bias=False), nn.BatchNorm2d(inner))
        self.from_guide = nn.Sequential(nn.Conv2d(width, inner, 1, bias=False), nn.BatchNorm2d(inner))
        self.weigh = nn.Sequential(nn.ReLU(), nn.Conv2d(inner, 1, 1, bias=False), nn.BatchNorm2d(1), nn.Sigmoid())

    def forward(self, skip: Tensor, guide: Tensor) -> Tensor:
        y: Tensor = skip * self.weigh(self.from_skip(skip) + self.from_guide(guide))
        return y


def _level(inputs: int, outputs: int, dta: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        convolution = DynamicConvolution(width, outputs) if dta else nn.Conv2d(width, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, *([TripletAttention()] if dta else []))


class _Rise(nn.Module):
    def __init__(self, width: int, dta: bool) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(2 * width, width, 2, 2)
        self.gate = AttentionGate(width) if dta else None
        self.level = _level(2 * width, width, dta)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        guide = self.enlarge(deep)
        y: Tensor = self.level(torch.cat([self.gate(skip, guide) if self.gate else skip, guide], 1))
        return y


class UNet(nn.Module):
    """Contrast as (batch, height, width) to logits as (batch, height / cell, width / cell, cell²).

    The paper's size is `width` 64 and `cell` 1. A larger cell reads that many pixels each way as channels,
    which drops none of them and divides the work by its square.
    """

    def __init__(self, width: int, cell: int, dta: bool) -> None:
        super().__init__()
        self.cell = cell
        widths = [width << level for level in range(LEVELS)]
        self.levels = nn.ModuleList(_level(a, b, dta) for a, b in pairwise([cell**2, *widths]))
        self.rises = nn.ModuleList(_Rise(each, dta) for each in reversed(widths[:-1]))
        self.head = nn.Conv2d(width, cell**2, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -4.0)  # cracks are rare

    def forward(self, contrast: Tensor) -> Tensor:
        batch, height, width = contrast.shape
        blocks = contrast.reshape(batch, height // self.cell, self.cell, width // self.cell, self.cell)
        features = blocks.transpose(2, 3).flatten(3).permute(0, 3, 1, 2) / 32
        skips: list[Tensor] = []
        for level in self.levels:
            features = level(functional.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for rise, skip in zip(self.rises, skips[-2::-1], strict=True):
            features = rise(features, skip)
        logits: Tensor = self.head(features).permute(0, 2, 3, 1)
        return logits
