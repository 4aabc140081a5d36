"""StripNet: says whether each 8 px of a straightened line is a crack."""

from torch import Tensor, nn

from models.networks.linenet import block, normed
from models.strips import WIDTH


class StripNet(nn.Module):
    """Contrast as (batch, rows, 32) to logits as (batch, rows / 8, 1, 1). It sees 30 rows each way."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def layer(
            inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int], pad: tuple[int, int]
        ) -> nn.Module:
            return normed(nn.Conv2d(inputs, outputs, kernel, stride, pad, bias=False)).append(nn.ReLU(inplace=True))

        self.layers = nn.Sequential(
            layer(1, width, (6, 6), (2, 2), (2, 2)),
            block(width, 2 * width, stride=2),
            block(2 * width, 2 * width),
            layer(2 * width, 4 * width, (4, WIDTH // 4), (2, 1), (1, 0)),
            layer(4 * width, 4 * width, (3, 1), (1, 1), (1, 0)),
            layer(4 * width, 4 * width, (3, 1), (1, 1), (1, 0)),
        )
        self.head = nn.Conv2d(4 * width, 1, 1)

    def forward(self, contrast: Tensor) -> Tensor:
        logits: Tensor = self.head(self.layers(contrast[:, None])).permute(0, 2, 3, 1)
        return logits
