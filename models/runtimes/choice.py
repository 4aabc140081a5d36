"""Picks a runtime. Falling back from the GPU is never silent."""

from collections.abc import Callable
from typing import Literal

from models.errors import BackendError
from models.manifest import Model
from models.presets import Preset
from models.runtimes.cpu import CpuRuntime
from models.runtimes.gpu.extra import require, tries_gpu
from models.runtimes.interface import Runtime
from models.scanning import PlainScanner, Scanner

Backend = Literal["auto", "cpu", "tensorrt"]


def open_scanner(preset: Preset, backend: Backend, threads: int, warn: Callable[[str], None]) -> Scanner:
    plain = PlainScanner(preset, lambda model: open_runtime(model, backend, threads, warn))
    if plain.backend != "tensorrt":
        return plain
    from models.runtimes.gpu.scanner import GpuScanner

    return GpuScanner(preset, plain, warn)


def open_runtime(model: Model, backend: Backend, threads: int, warn: Callable[[str], None]) -> Runtime:
    if tries_gpu(backend):
        try:
            require("pycuda")
            from models.runtimes.gpu.runtime import TensorRtRuntime

            return TensorRtRuntime(model)
        except BackendError as error:
            if backend == "tensorrt":
                raise
            warn(f"Analysing on the CPU. {error}")
    return CpuRuntime(model.onnx, threads)
