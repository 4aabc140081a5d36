"""What other crack networks make of a batch, for a network to learn from."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.linenet import CELL
from models.training.trainer import Trainer
from models.turns import TURNS


@torch.no_grad()
def beliefs(teachers: Sequence[nn.Module], trainer: Trainer, contrast: Tensor) -> Tensor:
    """A probability for each pixel.

    The teachers take a step each, and see it laid down in each of the eight ways in turn. The loss is linear in what
    they say, so this teaches the mean of them all for the price of one.
    """
    turn = TURNS[trainer.step // len(teachers) % len(TURNS)]
    axes = [axis for axis, mirrored in ((1, turn.down), (2, turn.across)) if mirrored]
    seen = contrast.flip(axes).mT if turn.transposed else contrast.flip(axes)
    cells = trainer.forward(seen, teachers[trainer.step % len(teachers)])
    pixels = functional.pixel_shuffle(cells.permute(0, 3, 1, 2), CELL)[:, 0]
    return (pixels.mT if turn.transposed else pixels).flip(axes).float().sigmoid()
