"""Tutor: a LineNet that also gets a ResNet's features. It is too slow to run live, so it teaches one that isn't."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.linenet import LineNet, normed

Layers = Literal[18, 50]

_STEM_WIDTH = 64
# The width and the number of blocks of each stage. They have the strides of LineNet's first three levels.
_STAGES = {18: ((64, 2), (128, 2), (256, 2)), 50: ((256, 3), (512, 4), (1024, 6))}
_CONTRAST_SPREAD = 32  # stands in for the standard deviation of ImageNet's pixels
_FIRST_SAY = 0.2  # of the ResNet's features, so that a trained LineNet isn't upset at the start


class _Residual(nn.Module):
    """Layers here and in `_ResNet` have the names that published weights use."""

    def __init__(self, inputs: int, outputs: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        widths = (inputs, outputs // 4, outputs // 4, outputs) if bottleneck else (inputs, outputs, outputs)
        kernels = ((1, 1), (3, stride), (1, 1)) if bottleneck else ((3, stride), (3, 1))
        self._numbers = range(1, len(widths))
        for number, pair, (side, step) in zip(self._numbers, pairwise(widths), kernels, strict=True):
            self.add_module(f"conv{number}", nn.Conv2d(*pair, side, step, side // 2, bias=False))
            self.add_module(f"bn{number}", nn.BatchNorm2d(pair[1]))
        widening = inputs != outputs
        self.downsample = normed(nn.Conv2d(inputs, outputs, 1, stride, bias=False)) if widening else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        change = features
        for number in self._numbers:
            convolved = self.get_submodule(f"conv{number}")(functional.relu(change) if number > 1 else change)
            change = self.get_submodule(f"bn{number}")(convolved)
        return functional.relu(change + self.downsample(features))


class _ResNet(nn.Module):
    """ResNet (He et al. 2016) without its last stage. Its stem isn't trained, as that is slow."""

    def __init__(self, layers: Layers) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, _STEM_WIDTH, 7, 2, 3, bias=False), nn.BatchNorm2d(_STEM_WIDTH)
        stages: list[nn.Module] = []
        inputs, bottleneck = _STEM_WIDTH, layers == 50
        for width, blocks in _STAGES[layers]:
            entry = _Residual(inputs, width, 2 if stages else 1, bottleneck)
            stages.append(nn.Sequential(entry, *(_Residual(width, width, 1, bottleneck) for _ in range(blocks - 1))))
            inputs = width
        self.layer1, self.layer2, self.layer3 = stages

    def forward(self, contrast: Tensor) -> list[Tensor]:
        with torch.no_grad():
            stem = functional.relu(self.bn1(functional.max_pool2d(self.conv1(contrast[:, None]), 3, 2, 1)))
        first = self.layer1(stem)
        second = self.layer2(first)
        return [first, second, self.layer3(second)]


class Tutor(LineNet):
    def __init__(self, widths: Sequence[int], down: Sequence[int], up: Sequence[int], layers: Layers) -> None:
        super().__init__(widths, down, up)
        self.resnet = _ResNet(layers)
        self.hints = nn.ModuleList()
        for (inputs, _), width in zip(_STAGES[layers], widths, strict=False):
            self.hints.append(hint := normed(nn.Conv2d(inputs, width, 1, bias=False)))
            nn.init.constant_(hint.get_parameter("1.weight"), _FIRST_SAY)

    def additions(self) -> dict[str, Tensor]:
        """Its weights that a LineNet lacks."""
        return {name: each for name, each in self.state_dict().items() if name.startswith(("resnet.", "hints."))}

    def load_resnet(self, weights: Mapping[str, Tensor]) -> None:
        """Those of a whole ResNet for colour images."""
        grey = {"conv1.weight": weights["conv1.weight"].sum(1, keepdim=True) / _CONTRAST_SPREAD}
        self.resnet.load_state_dict({name: weights[name] for name in self.resnet.state_dict()} | grey)

    def forward(self, contrast: Tensor) -> Tensor:
        features = self.resnet(contrast)
        return self.logits(contrast, [hint(each) for hint, each in zip(self.hints, features, strict=False)])
