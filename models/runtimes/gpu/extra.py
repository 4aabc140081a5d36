"""Whether the gpu extra is installed, and loading it."""

import importlib
import importlib.util
from types import ModuleType

from models.errors import BackendError


def tensorrt_package() -> str | None:
    return next((name for name in ("tensorrt", "tensorrt_rtx") if importlib.util.find_spec(name)), None)


def tries_gpu(backend: str) -> bool:
    """`auto` tries the GPU wherever the gpu extra is installed."""
    return backend == "tensorrt" or bool(
        backend == "auto" and importlib.util.find_spec("pycuda") and tensorrt_package()
    )


def require(*packages: str) -> None:
    """TensorRT, onnx and these."""
    for package in (tensorrt_package() or "tensorrt", "onnx", *packages):
        if not importlib.util.find_spec(package):
            raise BackendError(f"No usable GPU ({package} isn't installed). Install tunnelrig with its gpu extra.")


def load_tensorrt() -> ModuleType:
    try:
        return importlib.import_module(tensorrt_package() or "tensorrt")
    except (ImportError, OSError) as error:
        raise BackendError(f"TensorRT can't be loaded ({error}). Install the gpu extra again.") from error
