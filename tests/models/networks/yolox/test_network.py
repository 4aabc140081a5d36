import pytest
import torch

from models.networks.yolox.context import Context, context_module
from models.networks.yolox.network import BOX, Yolox
from models.networks.yolox.sizes import SIZES, SizeName

COCO_CLASSES = 80


@pytest.mark.parametrize(("size", "millions"), [("nano", 0.91), ("tiny", 5.06), ("s", 9.0), ("l", 54.2), ("x", 99.1)])
def test_plain_networks_have_the_published_parameter_counts(size: SizeName, millions: float) -> None:
    with torch.device("meta"):
        network = Yolox(SIZES[size], "none", COCO_CLASSES)
    assert sum(each.numel() for each in network.parameters()) / 1e6 == pytest.approx(millions, rel=0.004)


@pytest.mark.parametrize("size", ["pico", "nano"])
@pytest.mark.parametrize("context", ["none", "se", "context"])
def test_every_weight_bears_on_the_output(size: SizeName, context: Context) -> None:
    torch.manual_seed(0)
    network = Yolox(SIZES[size], context, 6)
    output = network(torch.randn(2, 64, 96) * 20)
    assert output.shape == (2, 8 * 12 + 4 * 6 + 2 * 3, 11)
    output.square().sum().backward()
    assert [name for name, each in network.named_parameters() if each.grad is None or not each.grad.any()] == []


def test_an_untrained_network_centres_a_box_on_each_cell() -> None:
    boxes = Yolox(SIZES["pico"], "none", 6).eval()(torch.zeros(1, 64, 96))[0, :, BOX]
    # Row 1 and column 2 at stride 8, and the last cell at stride 32.
    assert boxes[12 + 2].tolist() == pytest.approx([4, -4, 36, 28], abs=0.1)
    assert boxes[-1].tolist() == pytest.approx([16, -16, 144, 112], abs=0.1)


def test_the_context_module_reaches_one_three_and_five_cells() -> None:
    torch.manual_seed(0)
    impulse = torch.zeros(1, 16, 15, 15)
    impulse[..., 7, 7] = 1
    response = context_module("context", 16, depthwise=False).eval()(impulse)[0].abs().sum(0)
    assert (response[7].nonzero().flatten() - 7).tolist() == [-5, -3, -1, 0, 1, 3, 5]
