"""CSPDarknet, for grey images."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.yolox.blocks import CrossStage, PyramidPooling, convolution, spatial
from models.networks.yolox.sizes import Size

_REACH_PX = 3
_CONTRAST_GAIN = 10


class Darknet(nn.Module):
    """Grey levels less 128, as (batch, height, width), to features at strides 8, 16 and 32."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        widths, thin = size.widths, size.depthwise
        # This is Focus: a 3 × 3 convolution of 2 × 2 pixels stacked as channels, without the stacking.
        self.stem = convolution(2, widths[0], 6, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(
                spatial(inputs, outputs, thin, stride=2),
                CrossStage(outputs, outputs, depth * size.depth, thin, residual=True),
            )
            for inputs, outputs, depth in zip(widths[:3], widths[1:4], (1, 3, 3), strict=True)
        )
        self.stages.append(
            nn.Sequential(
                spatial(widths[3], widths[4], thin, stride=2),
                PyramidPooling(widths[4]),
                CrossStage(widths[4], widths[4], size.depth, thin),
            )
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.stem(_tone_and_detail(image))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[-3:]


def _tone_and_detail(image: Tensor) -> Tensor:
    """Two channels in place of colour. Seepage shows in the tone, where a hairline crack would be lost."""
    tone = torch.log(image / 128 + 1.1)
    # Four neighbours by slicing. Pooling or resizing a single channel costs as much as the whole backbone.
    wide = functional.pad(tone, (_REACH_PX,) * 4, "replicate")
    before, level, after = slice(None, -2 * _REACH_PX), slice(_REACH_PX, -_REACH_PX), slice(2 * _REACH_PX, None)
    detail = (
        tone - (wide[:, before, level] + wide[:, after, level] + wide[:, level, before] + wide[:, level, after]) / 4
    )
    return torch.stack([tone, detail / (detail.abs() + 1 / _CONTRAST_GAIN)], 1)
