"""What keeps one analysis apart from another, so that work is taken up again only where it would come out the same."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import msgspec

from models.manifest import shipped_names
from models.presets import Preset, load_preset, preset_names
from models.runtimes.gpu.extra import tries_gpu
from rig.config import AnalysisSettings

_PACKAGES = ("calibration", "models", "pipeline", "rig")


class Method(msgspec.Struct, frozen=True):
    """All but the pixels that an observation depends on. `model` is --model, and like any path here is in bytes."""

    release: str
    model: bytes
    model_name: str
    model_digest: str
    backend: Literal["auto", "cpu", "tensorrt"]

    @classmethod
    def of(cls, settings: AnalysisSettings) -> Method:
        preset = load_preset(settings.model)
        is_shipped = settings.model in (*preset_names(), *shipped_names())
        model = os.fsencode(settings.model if is_shipped else Path(settings.model).absolute())
        return cls(release(), model, preset.name, digest(preset), settings.backend)

    @property
    def name(self) -> str:
        """The same for the same method, wherever the model has moved to."""
        return digest((self.release, self.model_digest, self.backend))

    def here(self) -> Method:
        """With the backend that `auto` stands for on this machine."""
        return msgspec.structs.replace(self, backend="tensorrt" if tries_gpu(self.backend) else "cpu")


def digest(record: Preset | tuple[object, ...]) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(record)).hexdigest()[:32]


@cache
def release() -> str:
    """The version and a digest of the source, as two checkouts can share a version."""
    root = Path(__file__).parents[1]
    source = tuple(path.read_bytes() for package in _PACKAGES for path in sorted((root / package).rglob("[!.]*.py")))
    return f"{version('tunnelrig')}+{digest(source)[:8]}"
