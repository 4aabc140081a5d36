"""The whole detector, with its decoupled anchor-free heads."""

import math

import torch
from torch import Tensor, nn

from models.networks.yolox.backbone import Darknet
from models.networks.yolox.blocks import convolution, spatial
from models.networks.yolox.context import Context, context_module
from models.networks.yolox.neck import PathAggregation
from models.networks.yolox.sizes import Size

STRIDES = (8, 16, 32)
# The columns of the network's output.
BOX, OBJECT, KINDS = slice(0, 4), 4, slice(5, None)

_PRIOR_LOGIT = math.log(0.01 / 0.99)
_PRIOR_LOG_SIZE = math.log(4)
_LARGEST_LOG_SIZE = 7.0


class _Level(nn.Module):
    """One branch says what a thing is, and the other where it is and whether it is there at all."""

    def __init__(self, inputs: int, size: Size, classes: int, stride: int) -> None:
        super().__init__()
        width, thin = size.widths[2], size.depthwise
        self._stride = stride
        self.stem = convolution(inputs, width)
        self.what, self.where = (spatial(width, width, thin) + spatial(width, width, thin) for _ in range(2))
        self.what_head = nn.Conv2d(width, classes, 1)
        self.where_head = nn.Conv2d(width, OBJECT + 1, 1)
        self.what_head.bias = nn.Parameter(torch.full((classes,), _PRIOR_LOGIT))
        self.where_head.bias = nn.Parameter(torch.tensor([0.5, 0.5, _PRIOR_LOG_SIZE, _PRIOR_LOG_SIZE, _PRIOR_LOGIT]))

    def forward(self, features: Tensor) -> Tensor:
        features = self.stem(features)
        # BF16 would round a position to two pixels.
        where = self.where_head(self.where(features)).permute(0, 2, 3, 1).float()
        what = self.what_head(self.what(features)).permute(0, 2, 3, 1).float()
        rows, columns = (torch.arange(side, device=where.device).float() for side in where.shape[1:3])
        centre = torch.cat([where[..., :1] + columns[:, None], where[..., 1:2] + rows[:, None, None]], 3)
        half = where[..., 2:4].clamp(max=_LARGEST_LOG_SIZE).exp() / 2
        box = torch.cat([centre - half, centre + half], 3) * self._stride
        return torch.cat([box, where[..., OBJECT:], what], 3).flatten(1, 2)


class Yolox(nn.Module):
    """Grey levels less 128, as (batch, height, width), to (batch, cells, 5 + classes).

    Cells go level by level and row by row. Each has left, top, right and bottom in pixels, and then logits.
    """

    def __init__(self, size: Size, context: Context, classes: int) -> None:
        super().__init__()
        widths = size.widths[2:]
        self.backbone = Darknet(size)
        self.contexts = nn.ModuleList(context_module(context, width, size.depthwise) for width in widths)
        self.neck = PathAggregation(size)
        self.levels = nn.ModuleList(
            _Level(width, size, classes, stride) for width, stride in zip(widths, STRIDES, strict=True)
        )

    def forward(self, image: Tensor) -> Tensor:
        features = self.neck(*(module(each) for module, each in zip(self.contexts, self.backbone(image), strict=True)))
        return torch.cat([level(each) for level, each in zip(self.levels, features, strict=True)], 1)


class WithConfidences(nn.Module):
    """What is exported: each cell's box, and then its confidence in each class."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        cells = self.network(image)
        return torch.cat([cells[..., BOX], cells[..., OBJECT : OBJECT + 1].sigmoid() * cells[..., KINDS].sigmoid()], 2)
