import math

import pytest
import torch
from torch import Tensor

from models.datasets.names import CLASSES
from models.networks.yolox.network import BOX, KINDS, OBJECT
from models.training.boxes.batches import IN_BOX, ON_THING
from models.training.boxes.loss import box_loss, cover_loss
from models.training.boxes.simota import Truth, assign

SIDE, CELLS = 64, 8 * 8 + 4 * 4 + 2 * 2
THING = [20.0, 20.0, 36.0, 36.0]
MIDDLE = 3 * 8 + 3
CRACK, JOINT = CLASSES.index("crack"), CLASSES.index("joint")


def silent(crops: int = 1) -> Tensor:
    output = torch.full((crops, CELLS, 5 + len(CLASSES)), -15.0)
    output[..., BOX] = torch.tensor([0.0, 0.0, 1.0, 1.0])
    return output


def truth(boxes: list[list[float]], labelled: tuple[str, ...] = CLASSES, crop: int = 0) -> Truth:
    known = torch.tensor([[kind in labelled for kind in CLASSES]] * (crop + 1))
    crops, kinds = torch.full((len(boxes),), crop), torch.full((len(boxes),), CRACK)
    return Truth(known, crops, kinds, torch.tensor(boxes).reshape(-1, 4), (SIDE, SIDE))


def claiming(kind: int) -> Tensor:
    output = silent()
    output[0, MIDDLE, OBJECT] = output[0, MIDDLE, KINDS.start + kind] = 15
    output[0, MIDDLE, BOX] = torch.tensor(THING)
    return output


def test_a_thing_gets_as_many_cells_as_its_best_ious_sum_to() -> None:
    output = silent(2)
    output[1, MIDDLE - 1 : MIDDLE + 2, BOX] = torch.tensor([[20, 20, 36, 32], THING, [20, 20, 36, 34]])
    matches = assign(output, truth([THING], crop=1), 1)
    assert matches.cells.tolist() == [CELLS + MIDDLE, CELLS + MIDDLE + 1]
    assert matches.ious.tolist() == [1, 14 / 16]


def test_a_cell_far_from_the_centre_is_never_chosen_but_some_cell_always_is() -> None:
    output = silent()
    output[0, MIDDLE + 2, BOX] = torch.tensor(THING)
    [cell] = assign(output, truth([THING]), 1).cells.tolist()
    assert cell != MIDDLE + 2


def test_candidates_do_not_wrap_round_the_edge_of_the_image() -> None:
    output, at_left = silent(), [0.0, 20.0, 6.0, 36.0]
    output[0, 3 * 8 - 1, BOX] = torch.tensor(at_left)
    assert assign(output, truth([at_left]), 1).ious.tolist() == [0]


def test_a_cell_that_two_things_want_goes_to_the_better_fit() -> None:
    matches = assign(claiming(CRACK), truth([[20, 20, 36, 32], THING]), 1)
    assert (matches.things.tolist(), matches.cells.tolist()) == ([1], [MIDDLE])


def test_a_perfect_answer_costs_nothing() -> None:
    assert box_loss(claiming(CRACK), truth([THING]), with_l1=True) < 1e-3


def test_seeing_a_class_that_the_set_leaves_unlabelled_is_not_punished() -> None:
    output = claiming(JOINT).requires_grad_()
    loss = box_loss(output, truth([], labelled=("crack",)), with_l1=False)
    [gradient] = torch.autograd.grad(loss, output)
    assert loss < 1e-3
    assert gradient[..., OBJECT].abs().max() < 1e-6
    assert not gradient[..., KINDS.start + JOINT].any()


@pytest.mark.parametrize(("kind", "labelled"), [(CRACK, ("crack",)), (JOINT, CLASSES)])
def test_seeing_a_labelled_class_where_there_is_no_label_is_punished(kind: int, labelled: tuple[str, ...]) -> None:
    assert box_loss(claiming(kind), truth([], labelled), with_l1=False) > 10


def test_l1_adds_the_errors_of_the_centre_in_strides_and_of_the_log_size() -> None:
    labels = truth([[20, 20, 36, 52]])
    output = claiming(CRACK)
    added = box_loss(output, labels, with_l1=True) - box_loss(output, labels, with_l1=False)
    assert float(added) == pytest.approx(1 + math.log(2), abs=1e-4)


def test_a_recipe_can_ask_for_more_cells_for_each_thing() -> None:
    assert len(assign(silent(), truth([THING]), 3).cells) == 3


def test_the_cover_loss_spares_unlabelled_classes_and_the_rest_of_a_box() -> None:
    cover = torch.zeros(1, len(CLASSES), 8, 8, dtype=torch.uint8)
    cover[0, CRACK, 0, :2] = torch.tensor([ON_THING, IN_BOX])
    output = torch.zeros_like(silent()).requires_grad_()
    [gradient] = torch.autograd.grad(cover_loss(output, cover, truth([], ("crack",)).labelled), output)
    assert gradient[0, :3, KINDS.start + CRACK].sign().tolist() == [-1, 0, 1]
    assert gradient.any(1).flatten().nonzero().tolist() == [[KINDS.start + CRACK]]
