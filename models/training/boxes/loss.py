"""YOLOX's loss, for sets that label only some of the classes."""

import torch
from torch import Tensor
from torch.nn import functional

from models.networks.yolox.network import BOX, KINDS, OBJECT, STRIDES
from models.training.boxes.batches import IN_BOX, ON_THING
from models.training.boxes.simota import Truth, assign, overlap

_IOU_WEIGHT = 5.0
_ENTROPY_WEIGHT = 8.0
_SUREST = 1 - 1e-6


def box_loss(output: Tensor, truth: Truth, with_l1: bool, least_cells: int = 1) -> Tensor:
    matches = assign(output, truth, least_cells)
    chosen, boxes = output.flatten(0, 1)[matches.cells], truth.boxes_px[matches.things]
    # A labelled thing is of no other class, whatever else its set leaves unlabelled.
    kinds = functional.one_hot(truth.kinds[matches.things], truth.labelled.shape[1]) * matches.ious[:, None]
    loss = (
        _IOU_WEIGHT * (1 - overlap(chosen[:, BOX], boxes)[1]).sum()
        + functional.binary_cross_entropy_with_logits(chosen[:, KINDS], kinds, reduction="sum")
        - functional.logsigmoid(chosen[:, OBJECT]).sum()
        + _claims(output, truth.labelled).flatten().index_fill(0, matches.cells, 0).sum()
    )
    if with_l1:
        loss = loss + (_raw(chosen[:, BOX], matches.strides) - _raw(boxes, matches.strides)).abs().sum()
    return loss / max(len(matches.cells), 1)


def cover_loss(output: Tensor, cover: Tensor, labelled: Tensor) -> Tensor:
    """Asks every cell, and not only SimOTA's few, which of the labelled classes it lies on.

    A cell that is in a thing's box but off the thing is left alone, since it may have to answer for it.
    """
    levels = [functional.max_pool2d(cover.float(), stride // STRIDES[0]).flatten(2).mT for stride in STRIDES]
    loss = output.new_zeros(())
    by_level = torch.split(output[..., KINDS], [level.shape[1] for level in levels], 1)
    for logits, level in zip(by_level, levels, strict=True):
        counted, wanted = (labelled[:, None] & (level != IN_BOX)).float(), (level == ON_THING).float()
        entropy = functional.binary_cross_entropy_with_logits(logits, wanted, counted)
        # Dice gives a rare class as much say as a common one.
        claimed, wanted = logits.sigmoid() * counted, wanted * counted
        dice = 1 - (2 * (claimed * wanted).sum((0, 1)) + 1) / ((claimed + wanted).sum((0, 1)) + 1)
        loss = loss + _ENTROPY_WEIGHT * entropy + (dice * wanted.amax((0, 1))).mean()
    return loss


def _claims(output: Tensor, labelled: Tensor) -> Tensor:
    """What each cell pays if no label is there.

    Where all classes are labelled, that is for seeing an object. Elsewhere an object may well be there, and
    the cell pays only for its confidence in the classes that would have had a label.
    """
    objects = output[..., OBJECT]
    likeliest = (output[..., KINDS].sigmoid() * labelled[:, None]).amax(2)
    partial = -torch.log1p(-_SUREST * objects.sigmoid() * likeliest)
    return torch.where(labelled.all(1, keepdim=True), functional.softplus(objects), partial)


def _raw(boxes: Tensor, strides: Tensor) -> Tensor:
    """The centre and size as the head gives them, but for constants that cancel."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    return torch.cat([centres / strides[:, None], sizes.clamp(min=1e-3).log()], 1)
