"""The path aggregation network: meaning flows down to the fine levels, and position back up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.yolox.blocks import CrossStage, convolution, spatial
from models.networks.yolox.sizes import Size


class PathAggregation(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        fine, middle, coarse = size.widths[2:]
        depth, thin = size.depth, size.depthwise
        self.narrow_coarse = convolution(coarse, middle)
        self.down_to_middle = CrossStage(2 * middle, middle, depth, thin)
        self.narrow_middle = convolution(middle, fine)
        self.down_to_fine = CrossStage(2 * fine, fine, depth, thin)
        self.shrink_fine = spatial(fine, fine, thin, stride=2)
        self.up_to_middle = CrossStage(2 * fine, middle, depth, thin)
        self.shrink_middle = spatial(middle, middle, thin, stride=2)
        self.up_to_coarse = CrossStage(2 * middle, coarse, depth, thin)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> list[Tensor]:
        coarse = self.narrow_coarse(coarse)
        middle = self.narrow_middle(self.down_to_middle(torch.cat([_doubled(coarse), middle], 1)))
        fine = self.down_to_fine(torch.cat([_doubled(middle), fine], 1))
        middle = self.up_to_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        return [fine, middle, self.up_to_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))]


def _doubled(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2.0)
    return doubled
