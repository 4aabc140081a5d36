"""Builds TensorRT engines, and caches them. One strongly typed path serves TensorRT 10.3, 11 and RTX:
the precision is whatever the ONNX graph says."""

import hashlib
import importlib
import importlib.util
import os
from fcntl import LOCK_EX, flock
from pathlib import Path
from typing import Any

from models.errors import BackendError
from models.manifest import Model

_PACKAGES = ("tensorrt", "tensorrt_rtx")
_USUAL_SHAPE = (2176, 4096)


def tensorrt_package() -> str | None:
    return next((name for name in _PACKAGES if importlib.util.find_spec(name)), None)


class Engines:
    def __init__(self) -> None:
        if (package := tensorrt_package()) is None:
            raise BackendError("TensorRT isn't installed. Install tunnelrig with its gpu extra.")
        self.trt: Any = importlib.import_module(package)
        self.logger = self.trt.Logger(self.trt.Logger.ERROR)

    def build(self, model: Model) -> bytes:
        trt, tiling = self.trt, model.manifest.tiling
        builder = trt.Builder(self.logger)
        # The flag's value differs between TensorRT 10 and 11.
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self.logger)
        if not parser.parse(model.onnx):
            raise BackendError(f"TensorRT refuses {model.manifest.name}: {parser.get_error(0).desc()}")
        profile = builder.create_optimization_profile()
        usual = [min(side // tiling.multiple * tiling.multiple, tiling.max_px) for side in _USUAL_SHAPE]
        least, most = [tiling.multiple] * 2, [tiling.max_px] * 2
        sizes = (most, most, most) if tiling.fixed else (least, usual, most)
        profile.set_shape(network.get_input(0).name, *(model.manifest.input_shape(*size) for size in sizes))
        config = builder.create_builder_config()
        config.add_optimization_profile(profile)
        engine = builder.build_serialized_network(network, config)
        if engine is None:
            raise BackendError(f"TensorRT couldn't build {model.manifest.name}. Its log says why.")
        return bytes(engine)

    def cache_path(self, model: Model, gpu: str) -> Path:
        """An engine suits only the graph, shapes, TensorRT and GPU that it was built with."""
        key = repr((model.digest, model.manifest.tiling, self.trt.__name__, self.trt.__version__, gpu))
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "tunnelrig" / "engines" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.engine"

    def cached(self, model: Model, gpu: str) -> bytes:
        path = self.cache_path(model, gpu)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            flock(lock, LOCK_EX)  # one worker builds, and the others wait for it
            if not path.exists():
                path.with_suffix(".partial").write_bytes(self.build(model))
                path.with_suffix(".partial").replace(path)
        return path.read_bytes()
