import numpy as np
import pytest
import torch
from torch.nn import functional

from models.manifest import Tiling
from models.networks.linenet import LineNet
from models.networks.unet import DynamicConvolution, TripletAttention, UNet
from models.runtimes.cpu import compile_onnx
from models.training.export import to_onnx


def test_dynamic_convolution_equals_a_kernel_made_for_each_sample():
    torch.manual_seed(0)
    layer, x = DynamicConvolution(9, 5).eval(), torch.randn(3, 9, 8, 7) + torch.randn(3, 9, 1, 1)
    layer.q[1].eps = layer.fused_norm.eps = 1e-12
    with torch.no_grad():
        for sample, found in zip(x, layer(x), strict=True):
            summary = layer.summary(sample.mean((1, 2)))
            kernel = layer.static.weight * 2 * functional.hardsigmoid(layer.gain(summary))[:, None, None, None]
            phi = torch.eye(6) + layer.phi(summary).reshape(6, 6)
            kernel[:, :, 1, 1] += layer.p.weight[..., 0, 0] @ phi @ layer.q[0].weight[..., 0, 0]
            assert torch.allclose(found, functional.conv2d(sample, kernel, padding=1), atol=1e-4)


def test_triplet_attention_equals_the_mean_of_three_rotated_gates():
    torch.manual_seed(0)
    layer, x = TripletAttention().eval(), torch.randn(2, 5, 6, 7)
    total = 0
    for gate, order in zip(layer.gates, [(0, 2, 3, 1), (0, 3, 2, 1), (0, 1, 2, 3)], strict=True):
        turned = x.permute(order)
        gated = turned * gate(torch.stack([turned.amax(1), turned.mean(1)], 1))
        total += gated.permute(*np.argsort(order))
    assert torch.allclose(layer(x), total / 3, atol=1e-5)


def test_the_full_size_unet_has_its_31_million_parameters():
    with torch.device("meta"):
        plain, dta = (sum(p.numel() for p in UNet(64, 1, each).parameters()) for each in (False, True))
    assert round(plain / 1e6, 1) == 31.0
    assert dta > plain


@pytest.mark.parametrize(
    "build", [lambda: UNet(4, 1, True), lambda: UNet(4, 2, False), lambda: LineNet([8, 8], [1, 1], [1])]
)
def test_the_exported_network_computes_what_torch_does(build):
    torch.manual_seed(0)
    network, image = build(), torch.randint(-60, 60, (1, 64, 64), dtype=torch.int8)
    torch.nn.init.normal_(network.head.weight)
    for _ in range(30):
        network(image.float())
    graph = to_onnx(network, Tiling(max_px=64, margin_px=0, fixed=True), "logits", {})
    expected = network.eval()(image.float()).detach().numpy()
    assert expected.std() > 0.05
    assert compile_onnx(graph.SerializeToString(), 1)(image.numpy())[0] == pytest.approx(expected, abs=1e-3)
