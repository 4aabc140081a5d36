import importlib.util
import sys
from contextlib import closing
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from models.errors import BackendError
from models.finder import CrackFinder
from models.manifest import Tiling, load_model, shipped_names
from models.runtimes.choice import open_runtime
from models.runtimes.cpu import CpuRuntime
from models.runtimes.engines import Engines, tensorrt_package
from models.runtimes.gpu import TensorRtRuntime
from tests.concrete import cracked
from tests.models.runtimes.stand_in_gpu import StandInGpu

needs_tensorrt = pytest.mark.skipif(not tensorrt_package(), reason="neither tensorrt nor tensorrt-rtx is installed")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.fixture
def model():
    return load_model("linenet")


def install_pycuda(monkeypatch, driver):
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(__spec__=ModuleSpec("pycuda", None)))
    monkeypatch.setitem(sys.modules, "pycuda.driver", driver)


def masks(model, runtime):
    with closing(runtime):
        finder = CrackFinder(model.manifest, runtime)
        return [finder.mask(cracked(*shape)[0]) for shape in [(200, 300), (400, 500), (200, 300)]]


def test_tiles_give_what_the_whole_image_does(model):
    image, runtime = cracked(300, 1500)[0], CpuRuntime(model.onnx, 1)
    whole = CrackFinder(model.manifest, runtime).logits(image).pixels()
    tiled = CrackFinder(replace(model.manifest, tiling=Tiling(max_px=640)), runtime).logits(image).pixels()
    assert (whole > 0).sum() > 3000
    assert np.array_equal(tiled, whole)


@needs_tensorrt
@pytest.mark.parametrize("name", shipped_names())
def test_tensorrt_builds_an_engine_from_each_shipped_model(name):
    assert len(Engines().build(load_model(name))) > 10_000


@needs_tensorrt
def test_an_engine_is_built_once_for_each_model_and_gpu(model, monkeypatch):
    built = []
    monkeypatch.setattr(Engines, "build", lambda _, each: built.append(each) or bytes([len(built)]))
    other = replace(model, onnx=b"other")
    requests = [(model, "A"), (model, "A"), (model, "B"), (other, "A")]
    assert [Engines().cached(*request) for request in requests] == [b"\1", b"\1", b"\2", b"\3"]


@needs_tensorrt
def test_the_gpu_runtime_handles_its_buffers_stream_and_context(model, monkeypatch):
    gpu, trt = StandInGpu(model), Engines().trt
    install_pycuda(monkeypatch, gpu.driver)
    monkeypatch.setattr(trt, "Runtime", lambda _: gpu.runtime(trt))
    monkeypatch.setattr(Engines, "build", lambda *_: b"")
    for found, expected in zip(
        masks(model, TensorRtRuntime(model)), masks(model, CpuRuntime(model.onnx, 1)), strict=True
    ):
        assert expected.any()
        assert np.array_equal(found, expected)
    assert (gpu.pushed, gpu.allocations) == (0, {})


@needs_tensorrt
def test_falling_back_to_the_cpu_is_said_and_only_allowed_on_auto(model, monkeypatch):
    install_pycuda(monkeypatch, SimpleNamespace(init=lambda: b"\xff".decode()))
    warnings = []
    assert open_runtime(model, "auto", 1, warnings.append).name == "cpu"
    assert "Analysing on the CPU. No usable GPU" in warnings[0]
    with pytest.raises(BackendError, match="No usable GPU"):
        open_runtime(model, "tensorrt", 1, warnings.append)


@pytest.mark.gpu
@pytest.mark.skipif(not importlib.util.find_spec("pycuda"), reason="needs a GPU and the gpu extra")
def test_the_gpu_agrees_with_the_cpu(model):
    for found, expected in zip(
        masks(model, TensorRtRuntime(model)), masks(model, CpuRuntime(model.onnx, 1)), strict=True
    ):
        assert np.count_nonzero(found != expected) < 0.05 * np.count_nonzero(expected)
