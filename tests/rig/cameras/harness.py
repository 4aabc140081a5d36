"""The real driver on the real producer, for tests."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import genicam
import msgspec
import numpy as np
import pytest

from rig.cameras.genicam import GenicamCamera
from rig.cameras.settings import CameraSettings
from rig.devices import Pixels
from rig.events import Alarm, Exposure
from sim.gentl.bench import CameraBench
from sim.gentl.images import read_stamp
from sim.gentl.model import BenchCamera, Outcome

WIDTH, HEIGHT = 64, 48
PATIENCE_S = 20.0
VIKY = Path(genicam.__file__).parent / "viky.cti"

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="the bench's producer needs a C compiler")


def small(serial: str = "A1", **abilities: Any) -> BenchCamera:
    return BenchCamera(serial, WIDTH, HEIGHT, **abilities)


def noise(seed: int = 0) -> Pixels:
    return np.random.default_rng(seed).integers(0, 256, (HEIGHT, WIDTH), np.uint8)


def settings_for(bench: CameraBench, index: int = 0, **keys: Any) -> CameraSettings:
    spec = bench.cameras[index]
    own = {"serial": spec.serial, "producer": str(bench.producer), "width": spec.width, "height": spec.height}
    return msgspec.convert(own | keys, CameraSettings)


class Driven:
    """A driver, and the pixels that it last fetched."""

    def __init__(self, settings: CameraSettings) -> None:
        self.camera = GenicamCamera(settings)
        self.into = np.zeros(settings.width * settings.height, np.uint8)
        self.pixels = self.into.reshape(settings.height, settings.width)

    def close(self) -> None:
        self.camera.close()

    @property
    def stamp(self) -> int:
        return read_stamp(self.pixels)

    def fetch(self, timeout_s: float = 0) -> Exposure | Alarm | None:
        return self.camera.fetch(self.into, timeout_s)

    def next[T](self, kind: type[T]) -> T:
        event = self.fetch(PATIENCE_S)
        assert isinstance(event, kind), event
        return event

    def exposure(self) -> Exposure:
        return self.next(Exposure)


class OneCamera(Driven):
    """The only camera on a bench, with each pulse stamped with its number."""

    def __init__(self, bench: CameraBench, **keys: Any) -> None:
        super().__init__(settings_for(bench, **keys))
        self.bench = bench
        self.image = bench.load(noise())
        self.pulses_ns: list[int] = []

    def pulse(self, time_ns: int | None = None) -> Outcome:
        self.pulses_ns.append(time_ns or time.monotonic_ns())
        return self.bench.pulse(self.pulses_ns[-1], [self.image], stamp=len(self.pulses_ns) - 1)[0]

    def shoot(self) -> Exposure:
        assert self.pulse().reaches_host
        return self.exposure()

    def holds_its_pulse(self, exposure: Exposure) -> bool:
        return abs(exposure.time_ns - self.pulses_ns[self.stamp]) <= exposure.slack_ns

    def power_cycle(self) -> None:
        self.bench.unplug(0)
        assert self.next(Alarm).active
        self.bench.replug(0)
        assert not self.next(Alarm).active


@contextmanager
def armed(directory: Path, spec: BenchCamera | None = None, **keys: Any) -> Iterator[OneCamera]:
    with CameraBench(directory, [spec or small()]) as bench, closing(OneCamera(bench, **keys)) as rig:
        rig.camera.open()
        yield rig
