"""SimOTA: chooses the cells that answer for each thing, for a whole batch at once."""

import msgspec
import torch
from torch import Tensor
from torch.nn import functional

from models.networks.yolox.network import BOX, KINDS, OBJECT, STRIDES

_BEST_IOUS = 10
_IOU_COST = 3.0
_TINY = 1e-7


class Truth(msgspec.Struct, frozen=True):
    """A batch's labels, as in `Batch`, and the height and width of its images."""

    labelled: Tensor
    crops: Tensor
    kinds: Tensor
    boxes_px: Tensor
    shape: tuple[int, ...]


class Matches(msgspec.Struct, frozen=True):
    """One row for each chosen cell. `cells` count through the whole batch."""

    things: Tensor
    cells: Tensor
    strides: Tensor
    ious: Tensor


@torch.no_grad()
def assign(output: Tensor, truth: Truth, least_cells: int) -> Matches:
    cells, strides, inside = _candidates(truth)
    cells += truth.crops[:, None] * output.shape[1]
    guesses = output.flatten(0, 1)[cells]
    ious = overlap(guesses[..., BOX], truth.boxes_px[:, None])[0] * inside
    belief = (guesses[..., KINDS].sigmoid() * guesses[..., OBJECT, None].sigmoid()).sqrt()
    wanted = functional.one_hot(truth.kinds, belief.shape[2])[:, None].expand_as(belief).float()
    cost = functional.binary_cross_entropy(belief, wanted, reduction="none").sum(2) - _IOU_COST * (ious + _TINY).log()
    cost[~inside] = torch.inf
    counts = ious.topk(_BEST_IOUS).values.sum(1, keepdim=True).floor().clamp(min=least_cells)
    things, places = (inside & (cost.argsort(1).argsort(1) < counts)).nonzero(as_tuple=True)
    chosen, costs = cells[things, places], cost[things, places]
    # A cell that several things want goes to the one that it suits best.
    order = costs.argsort(stable=True)
    order = order[chosen[order].argsort(stable=True)]
    order = order[chosen[order].diff(prepend=chosen.new_tensor([-1])) != 0]
    things, places = things[order], places[order]
    return Matches(things, chosen[order], strides[places], ious[things, places])


def overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU, which still has a slope where the boxes are apart."""
    low, high = torch.minimum(first, second), torch.maximum(first, second)
    shared = (low[..., 2:] - high[..., :2]).clamp(min=0).prod(-1)
    union = (first[..., 2:] - first[..., :2]).prod(-1) + (second[..., 2:] - second[..., :2]).prod(-1) - shared
    hull = (high[..., 2:] - low[..., :2]).prod(-1)
    return shared / union, shared / union - (hull - union) / hull


def _candidates(truth: Truth) -> tuple[Tensor, Tensor, Tensor]:
    """The cells within 1.5 strides of a centre are the 3 × 3 about it, on each level.

    Gives their numbers as (thing, 27), their strides, and whether each is inside the image.
    """
    centres = (truth.boxes_px[:, :2] + truth.boxes_px[:, 2:]) / 2
    steps = torch.arange(-1, 2, device=centres.device)
    cells, inside, first = [], [], 0
    for stride in STRIDES:
        rows, columns = (side // stride for side in truth.shape)
        x, y = ((centres[:, None] / stride).long() + torch.cartesian_prod(steps, steps)).unbind(2)
        inside.append((x >= 0) & (x < columns) & (y >= 0) & (y < rows))
        cells.append((first + y * columns + x) * inside[-1])
        first += rows * columns
    return torch.cat(cells, 1), centres.new_tensor(STRIDES).repeat_interleave(9), torch.cat(inside, 1)
