"""A vehicle that rolls through a rendered tunnel, in the direction of increasing chainage."""

import math
from pathlib import Path

from msgspec.structs import replace

from rig.config import RigConfig
from rig.devices import Camera, Pixels, Sync
from rig.events import Exposure, Trigger
from rig.run.manifest import read_manifest
from sim.lining import Lining, Renderer
from sim.scripted import UNTIMED, ScriptedCamera, ScriptedSync

_NOMINAL_KMH = 10  # only sets the triggers' timestamps


def planned_triggers(config: RigConfig, length_m: float) -> list[Trigger]:
    """Enough of them for their frames to cover the length."""
    pitch_m = config.trigger.pitch_m
    return [
        Trigger(number, config.wheel.counts(number * pitch_m), round(number * pitch_m / _NOMINAL_KMH * 3.6e9))
        for number in range(max(1, math.ceil(round(length_m / pitch_m, 6))))
    ]


class SimulatedVehicle:
    """The lining's `along` is zero where the run starts."""

    def __init__(self, run: Path, seed: int, length_m: float) -> None:
        self._config = read_manifest(run).config
        self._seed = seed
        self._triggers = planned_triggers(self._config, length_m)

    def sync(self) -> Sync:
        return ScriptedSync(self._triggers, None)

    def camera(self, index: int) -> Camera:
        config, optics = self._config, self._config.cameras[index]
        renderer = Renderer(Lining(config.tunnel, self._seed), config.view(index))

        def expose(number: int, into: Pixels) -> Exposure:
            image = into[: optics.width * optics.height].reshape(optics.height, optics.width)
            along_m = self._triggers[number].count * config.wheel.m_per_count
            renderer.frame(along_m, number * len(config.cameras) + index, image)
            return replace(UNTIMED, width=optics.width, height=optics.height)

        return ScriptedCamera(len(self._triggers), expose)
