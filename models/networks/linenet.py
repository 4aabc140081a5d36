"""LineNet: a small U that answers for every pixel but computes on 4 × 4 cells of them."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest

from torch import Tensor, nn
from torch.nn import functional

CELL = 4


def normed(convolution: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels))


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return normed(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)).append(nn.ReLU(inplace=True))


class _Rise(nn.Module):
    """Brings context up one level. Narrowing before enlarging, and adding, move the fewest bytes."""

    def __init__(self, deep: int, width: int, blocks: int) -> None:
        super().__init__()
        self.narrow = normed(nn.Conv2d(deep, width, 1, bias=False))
        self.skip = normed(nn.Conv2d(width, width, 3, padding=1, bias=False))
        self.blocks = nn.Sequential(*(block(width, width) for _ in range(blocks)))

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        context = functional.interpolate(self.narrow(deep), scale_factor=2.0)
        merged: Tensor = self.blocks(functional.relu(self.skip(skip) + context))
        return merged


class LineNet(nn.Module):
    """Contrast as (batch, height, width) to logits as (batch, height / 4, width / 4, 16).

    `down` and `up` give the number of extra convolutions on each level of the U, from the finest.
    """

    def __init__(self, widths: Sequence[int], down: Sequence[int], up: Sequence[int]) -> None:
        super().__init__()
        # Four neighbouring pixels are read as four channels: no copy, and one INT8 dot-product lane.
        stem = normed(nn.Conv2d(CELL, widths[0], (2 * CELL, 3), (CELL, 1), (CELL // 2, 1), bias=False))
        entries = [stem.append(nn.ReLU(inplace=True)), *(block(a, b, stride=2) for a, b in pairwise(widths))]
        self.levels = nn.ModuleList(
            nn.Sequential(entry, *(block(width, width) for _ in range(blocks)))
            for entry, width, blocks in zip(entries, widths, down, strict=True)
        )
        self.rises = nn.ModuleList(
            _Rise(deep, width, blocks) for (width, deep), blocks in zip(pairwise(widths), up, strict=True)
        )
        self.head = nn.Conv2d(widths[0], CELL**2, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -4.0)  # cracks are rare

    def forward(self, contrast: Tensor) -> Tensor:
        return self.logits(contrast, [])

    def logits(self, contrast: Tensor, hints: Sequence[Tensor]) -> Tensor:
        """`hints` are added to the finest levels' features."""
        features = contrast.reshape(contrast.shape[0], contrast.shape[1], -1, CELL).permute(0, 3, 1, 2)
        skips = []
        for level, hint in zip_longest(self.levels, hints):
            features = level(features) if hint is None else level(features) + hint
            skips.append(features)
        for rise, skip in zip(list(self.rises)[::-1], skips[-2::-1], strict=True):
            features = rise(features, skip)
        logits: Tensor = self.head(features).permute(0, 2, 3, 1)
        return logits
