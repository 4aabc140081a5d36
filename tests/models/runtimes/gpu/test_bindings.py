"""Checks our calls against the real bindings of TensorRT, in .venv/tensorrt-bindings.

Those are a few megabytes, and import against placeholder libraries. Their stubs are made afresh, and mypy reads them.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from models.runtimes.gpu import library

BINDINGS = Path(sys.prefix) / "tensorrt-bindings" / "tensorrt_bindings"
MISTAKES = [
    ("execute_async_v3(stream)", "execute_async_v3(str(stream))", "incompatible type"),
    ("set_tensor_address(name, address)", "set_tensor_address(address, name)", "incompatible type"),
    ("build_serialized_network(network, config)", "build_serialized_network(network)", "argument"),
    ("engine.num_io_tensors", "engine.num_bindings", "has no attribute"),
]
_STUBGEN = "import pybind11_stubgen; pybind11_stubgen.main(['tensorrt', '-o', 'stubs', '--ignore-all-errors'])"


def run(*command, folder, **environment):
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


def make_stubs(folder):
    shutil.copytree(BINDINGS, folder / "tensorrt")
    symbols = run("nm", "--dynamic", "--undefined-only", "tensorrt/tensorrt.so", folder=folder).stdout
    names = re.findall(r"U (\w*(?:Infer|Onnx|Plugin)\w*)$", symbols, re.M)
    (folder / "empty.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        run("cc", "-shared", "empty.c", "-o", f"lib{name}.so.11", folder=folder).check_returncode()
    done = run(sys.executable, "-c", _STUBGEN, folder=folder, LD_LIBRARY_PATH=str(folder))
    assert done.returncode == 0, done.stderr
    for path in folder.glob("stubs/**/*.pyi"):
        path.write_text(re.sub(r"def (\w+)\(.*:$", _in_python, path.read_text(), flags=re.M))
    return folder / "stubs"


def _in_python(signature):
    """A few, none of which we call, are only valid in C++: one has a parameter named `in`. They take nothing here."""
    try:
        ast.parse(f"{signature[0]} ...")
    except SyntaxError:
        return f"def {signature[1]}(self) -> None:"
    return signature[0]


@pytest.mark.skipif(not shutil.which("cc"), reason="the placeholder libraries need a C compiler")
@pytest.mark.skipif(not BINDINGS.is_dir(), reason=f"TensorRT's bindings aren't in {BINDINGS}")
def test_our_calls_suit_the_bindings_and_a_wrong_one_is_caught(tmp_path):
    stubs, source = make_stubs(tmp_path), Path(library.__file__).read_text()
    (folder := tmp_path / "checked").mkdir()
    (folder / "ours.py").write_text(source)
    for index, (right, wrong, _) in enumerate(MISTAKES):
        (folder / f"wrong{index}.py").write_text(source.replace(right, wrong))
    search = os.pathsep.join([str(stubs), str(Path(library.__file__).parents[3])])
    options = ["--strict", "--allow-untyped-calls", "--follow-imports=silent", "--no-site-packages", "--config-file="]
    report = run(sys.executable, "-m", "mypy", *options, ".", folder=folder, MYPYPATH=search).stdout
    report = "\n".join(
        line for line in report.splitlines() if ".pyi:" not in line
    )  # the stubs have faults of their own
    assert "ours.py" not in report, report
    for index, (_, _, complaint) in enumerate(MISTAKES):
        assert re.search(rf"wrong{index}.py:\d+: error: .*{complaint}", report), report
