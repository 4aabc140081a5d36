import subprocess
import sys

# OpenVINO looks up NumPy's version the first time that it makes an array. Slowing that lets a second thread catch up.
RACE = """
import threading, time
import numpy.lib
from models.manifest import load_model
from models.runtimes.cpu import compile_onnx

class Slow(numpy.lib.NumpyVersion):
    def __init__(self, text):
        time.sleep(0.2)
        super().__init__(text)

numpy.lib.NumpyVersion = Slow
tensor = compile_onnx(load_model("yolox-context").onnx, 1).create_infer_request().get_input_tensor()
for _ in range(2):
    threading.Thread(target=lambda: tensor.data).start()
"""


def test_two_threads_that_take_their_first_input_together_do_not_deadlock():
    done = subprocess.run([sys.executable, "-c", RACE], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
