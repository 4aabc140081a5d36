import os
import subprocess
import sys

import pytest


def test_a_signal_is_handled_after_networks_are_dropped_in_the_order_that_they_were_made():
    script = """
import signal
from models.manifest import load_model
from models.runtimes.cpu import compile_onnx
first, second = (compile_onnx(load_model("verdict").onnx, 1) for _ in range(2))
del first, second
signal.signal(signal.SIGTERM, lambda *_: print("handled"))
signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "handled\n"


@pytest.mark.parametrize("name", ["linenet", "verdict"])
def test_logits_are_the_same_with_and_without_vnni(name):
    script = """
import sys
from models.manifest import load_model
from models.runtimes.card import CARD_SIZE, card, network_input
from models.runtimes.cpu import compile_onnx
model = load_model(sys.argv[1])
sys.stdout.buffer.write(compile_onnx(model.onnx, 1)(network_input(model.manifest, card(*CARD_SIZE)))[0].tobytes())
"""
    best, plain = (
        subprocess.check_output([sys.executable, "-c", script, name], env=os.environ | {"ONEDNN_MAX_CPU_ISA": isa})
        for isa in ("ALL", "AVX2")
    )
    assert len(set(best)) > 10
    assert sum(a != b for a, b in zip(best, plain, strict=True)) == 0
