import ctypes
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace

import pytest

from models.runtimes.gpu.extra import tensorrt_package

if not (os.environ.get("CI") or (tensorrt_package() and importlib.util.find_spec("onnx"))):
    pytest.skip("these need onnx, and tensorrt or tensorrt-rtx", allow_module_level=True)

_STAND_INS = "tests.models.runtimes.gpu"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tunnelrig"


@pytest.fixture
def gpu(monkeypatch):
    """The stand-in's state. The test must leave no context pushed, and no memory allocated or registered."""
    from models.runtimes.gpu import library
    from tests.models.runtimes.gpu import stand_in_cuda, stand_in_tensorrt

    monkeypatch.setattr(stand_in_cuda, "state", state := stand_in_cuda.State())
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(__spec__=ModuleSpec("pycuda", None)))
    monkeypatch.setitem(sys.modules, "pycuda.driver", stand_in_cuda)
    monkeypatch.setattr(ctypes, "CDLL", stand_in_cuda.load_library)
    monkeypatch.setattr(library, "trt", stand_in_tensorrt)
    monkeypatch.setattr(library, "_logger", object)
    yield state
    assert (state.pushed, state.registered) == (0, {})
    assert state.broken or not state.allocations


@pytest.fixture
def gpu_for_commands(tmp_path, monkeypatch):
    """Installs the stand-ins for the commands that the test starts."""
    folder = tmp_path / "stand-ins"
    (folder / "pycuda").mkdir(parents=True)
    (folder / "tensorrt.py").write_text(f"from {_STAND_INS}.stand_in_tensorrt import *\n__version__ = '0'\n")
    (folder / "pycuda" / "__init__.py").touch()
    (folder / "pycuda" / "driver.py").write_text(
        f"from {_STAND_INS}.stand_in_cuda import *\nctypes.CDLL = load_library\n"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(__file__).parents[4])]))
