"""Tutor: a LineNet that also gets a ResNet-18's features. It is too slow to run live, so it teaches one that isn't."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.linenet import LineNet, normed

RESNET_WIDTHS = (64, 128, 256)  # at the strides of LineNet's first three levels

_CONTRAST_SPREAD = 32  # stands in for the standard deviation of ImageNet's pixels
_FIRST_SAY = 0.2  # of the ResNet's features, so that a trained LineNet isn't upset at the start


class _Residual(nn.Module):
    """Layers here and in `_ResNet` have the names that published weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = normed(nn.Conv2d(inputs, outputs, 1, stride, bias=False)) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(features)))))
        return functional.relu(change + self.downsample(features))


class _ResNet(nn.Module):
    """ResNet-18 (He et al. 2016) without its last stage. Its stem isn't trained, as that is slow."""

    def __init__(self) -> None:
        super().__init__()
        first, second, third = RESNET_WIDTHS
        self.conv1, self.bn1 = nn.Conv2d(1, first, 7, 2, 3, bias=False), nn.BatchNorm2d(first)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Residual(inputs, outputs), _Residual(outputs, outputs))
            for inputs, outputs in ((first, first), (first, second), (second, third))
        )

    def forward(self, contrast: Tensor) -> list[Tensor]:
        with torch.no_grad():
            stem = functional.relu(self.bn1(functional.max_pool2d(self.conv1(contrast[:, None]), 3, 2, 1)))
        first = self.layer1(stem)
        second = self.layer2(first)
        return [first, second, self.layer3(second)]


class Tutor(LineNet):
    def __init__(self, widths: Sequence[int], down: Sequence[int], up: Sequence[int]) -> None:
        super().__init__(widths, down, up)
        self.resnet = _ResNet()
        self.hints = nn.ModuleList()
        for inputs, width in zip(RESNET_WIDTHS, widths, strict=False):
            self.hints.append(hint := normed(nn.Conv2d(inputs, width, 1, bias=False)))
            nn.init.constant_(hint.get_parameter("1.weight"), _FIRST_SAY)

    def additions(self) -> dict[str, Tensor]:
        """Its weights that a LineNet lacks."""
        return {name: each for name, each in self.state_dict().items() if name.startswith(("resnet.", "hints."))}

    def load_resnet(self, weights: Mapping[str, Tensor]) -> None:
        """Those of a whole ResNet-18 for colour images."""
        grey = {"conv1.weight": weights["conv1.weight"].sum(1, keepdim=True) / _CONTRAST_SPREAD}
        self.resnet.load_state_dict({name: weights[name] for name in self.resnet.state_dict()} | grey)

    def forward(self, contrast: Tensor) -> Tensor:
        features = self.resnet(contrast)
        return self.logits(contrast, [hint(each) for hint, each in zip(self.hints, features, strict=False)])
