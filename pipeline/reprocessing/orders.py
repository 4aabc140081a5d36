"""What a worker is asked and what it answers, and the digests that keep one analysis apart from another."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec

from models.manifest import shipped_names
from models.presets import Preset, load_preset, preset_names
from pipeline.errors import JobError
from pipeline.register.records import Observation
from rig.config import AnalysisSettings
from rig.run.records import Envelope

_PACKAGES = ("calibration", "models", "pipeline", "rig")


class ClusterError(JobError):
    """It would stop every run, so no other is tried."""


class Method(msgspec.Struct, frozen=True):
    """All but the pixels that an observation depends on. `model` is --model, and like any path here is in bytes."""

    release: str
    model: bytes
    model_name: str
    model_digest: str
    backend: Literal["auto", "cpu", "tensorrt"]

    @classmethod
    def of(cls, settings: AnalysisSettings) -> "Method":
        preset = load_preset(settings.model)
        is_shipped = settings.model in (*preset_names(), *shipped_names())
        model = os.fsencode(settings.model if is_shipped else Path(settings.model).absolute())
        return cls(release(), model, preset.name, digest(preset), settings.backend)


class Order(msgspec.Struct, frozen=True):
    """Frames of one segment. `segment` is its path within the run."""

    method: Method
    run: bytes
    run_id: str
    segment: str
    frames: list[Envelope]

    @property
    def name(self) -> str:
        """The same for the same work, wherever the run and the model have moved to."""
        return digest((msgspec.structs.replace(self.method, model=b""), self.run_id, self.segment, self.frames))


class Answer(msgspec.Struct, frozen=True):
    """A frame of the order that has no observation couldn't be read."""

    worker: str
    backend: str
    warnings: list[str]
    observations: list[Observation]


def digest(record: Preset | tuple[object, ...]) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(record)).hexdigest()[:32]


@cache
def release() -> str:
    """The version and a digest of the source, as two checkouts can share a version."""
    root = Path(__file__).parents[2]
    source = tuple(path.read_bytes() for package in _PACKAGES for path in sorted((root / package).rglob("[!.]*.py")))
    return f"{version('tunnelrig')}+{digest(source)[:8]}"
