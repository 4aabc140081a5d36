import numpy as np
import pytest

from models.manifest import load_model
from models.runtimes.card import CARD_SIZE, card, network_input
from models.runtimes.cpu import compile_onnx
from models.runtimes.gpu.compiling import twin


@pytest.mark.parametrize("name", ["yolox-context", "dta-unet"])
def test_an_int8_twin_agrees_with_its_model_on_the_cpu(name):
    model = load_model(name)
    image = network_input(model.manifest, card(*CARD_SIZE, 99))
    given, got = (compile_onnx(each.onnx, 1)(image)[0] for each in (model, twin(model, [])))
    given, got = (each[..., 4:] if name == "yolox-context" else 1 / (1 + np.exp(-each)) for each in (given, got))
    likely = np.maximum(given, got) > 0.2
    assert np.abs(given - got)[likely].mean() < 0.04
