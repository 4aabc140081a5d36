"""Picks a runtime. Falling back from the GPU is never silent."""

import importlib.util
from collections.abc import Callable
from typing import Literal

from models.errors import BackendError
from models.manifest import Model
from models.presets import Preset
from models.runtimes.cpu import CpuRuntime
from models.runtimes.engines import tensorrt_package
from models.runtimes.gpu import TensorRtRuntime
from models.runtimes.interface import Runtime
from models.scanning import PlainScanner, Scanner

Backend = Literal["auto", "cpu", "tensorrt"]


def open_scanner(preset: Preset, backend: Backend, threads: int, warn: Callable[[str], None]) -> Scanner:
    return PlainScanner(preset, lambda model: open_runtime(model, backend, threads, warn))


def open_runtime(model: Model, backend: Backend, threads: int, warn: Callable[[str], None]) -> Runtime:
    """`auto` tries the GPU wherever the gpu extra is installed."""
    if backend == "tensorrt":
        return TensorRtRuntime(model)
    if backend == "auto" and tensorrt_package() and importlib.util.find_spec("pycuda"):
        try:
            return TensorRtRuntime(model)
        except BackendError as error:
            warn(f"Analysing on the CPU. {error}")
    return CpuRuntime(model.onnx, threads)
