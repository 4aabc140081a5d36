"""Holds an engine to the CPU's answers. A wrong engine would otherwise pass for a sound tunnel."""

import io
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.errors import BackendError
from models.manifest import Manifest, Model
from models.runtimes.gpu import cache
from models.runtimes.gpu.exact import ExactRuntime
from models.runtimes.interface import Runtime

Answers = dict[str, NDArray[Any]]

TOLERANCE = 0.25  # docs/gpu.md has what rounding alone gives, and what a fault does
_LEAST_SPREAD = 0.1  # of an output's size, for one that hardly varies


def reference(answer: Callable[[], Answers], *key: object) -> Answers:
    """The stored answers. They are worked out on first use."""

    def encoded() -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **answer())
        return file.getvalue()

    return dict(np.load(io.BytesIO(cache.kept(cache.path_for(".reference", *key), encoded))))


def answers(manifest: Manifest, output: NDArray[Any]) -> Answers:
    """A box's corners are far larger numbers than its confidences, and would hide them."""
    if manifest.output == "boxes":
        return {"corners": output[..., :4].copy(), "confidences": output[..., 4:].copy()}
    return {"outputs": output.copy()}


def run_once(manifest: Manifest, runtime: Runtime, levels: NDArray[Any]) -> Answers:
    runtime.input(levels.shape)[:] = levels
    return answers(manifest, runtime.run()[0])


def on_cpu(model: Model, levels: NDArray[Any]) -> Answers:
    with closing(ExactRuntime(model)) as runtime:
        return run_once(model.manifest, runtime, levels)


def disagreement(found: NDArray[Any], expected: NDArray[Any]) -> float:
    """The root mean square error, as a share of the expected values' spread. Blank output gives 1 or more."""
    if found.shape != expected.shape:
        return np.inf
    expected = expected.astype(np.float32, copy=False)
    spread = max(expected.std(), _LEAST_SPREAD * abs(expected.mean()), 1e-3)
    return float(np.nan_to_num(np.sqrt(np.square(found - expected).mean()) / spread, nan=np.inf))


def check(name: str, found: Answers, expected: Answers) -> None:
    for part, values in expected.items():
        if (share := disagreement(found[part], values)) > TOLERANCE:
            raise BackendError(
                f"The GPU's engine for {name} disagrees with the CPU: its {part} are {share:.0%} out on the test card. "
                f"Delete {cache.folder() / 'engines'} to rebuild it, or try another TensorRT."
            )
