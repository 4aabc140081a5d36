"""Keeps engines, and the CPU's answers that they are checked against."""

import hashlib
import os
from collections.abc import Callable
from fcntl import LOCK_EX, flock
from pathlib import Path

from models.errors import BackendError
from models.runtimes.gpu import library
from models.runtimes.gpu.blueprints import Blueprint

_DIGEST_BYTES = 32


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tunnelrig"


def path_for(suffix: str, *key: object) -> Path:
    parts = [hashlib.sha256(part).hexdigest() if isinstance(part, bytes) else part for part in key]
    return folder() / "engines" / f"{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}{suffix}"


def engine_path(blueprint: Blueprint, gpu: str) -> Path:
    """An engine suits only the graph, shapes, TensorRT and GPU that it was built with."""
    target = "any" if library.is_portable() else gpu
    return path_for(".engine", blueprint.onnx, blueprint.profile, library.version(), target)


def kept(path: Path, make: Callable[[], bytes]) -> bytes:
    """What is stored there. It is made anew if it is missing or damaged, as by a power cut."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            flock(lock, LOCK_EX)  # one worker builds, and the others wait for it
            stored = path.read_bytes() if path.exists() else b""
            content, digest = stored[:-_DIGEST_BYTES], stored[-_DIGEST_BYTES:]
            if hashlib.sha256(content).digest() != digest:
                content = make()
                path.write_bytes(content + hashlib.sha256(content).digest())
            return content
    except OSError as error:
        raise BackendError(
            f"Engines can't be kept in {path.parent}: {error.strerror}. Set XDG_CACHE_HOME to another folder."
        ) from error


def load_engine(blueprint: Blueprint, gpu: str) -> library.Engine:
    path = engine_path(blueprint, gpu)
    serialised = kept(path, blueprint.build)
    try:
        return library.Engine(serialised)
    except BackendError as error:
        raise BackendError(f"{error} If the GPU has memory to spare, delete {path}.") from error
