import subprocess
import sys


def test_a_signal_is_handled_after_networks_are_dropped_in_the_order_that_they_were_made():
    script = """
import subprocess
import sys
import signal
from models.manifest import load_model
from models.runtimes.cpu import compile_onnx
first, second = (compile_onnx(load_model("verdict").onnx, 1) for _ in range(2))
del first, second
signal.signal(signal.SIGTERM, lambda *_: print("handled"))
signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "handled\n"
