"""Plays a recorded run through the vehicle's device interfaces."""

from pathlib import Path

from msgspec.structs import replace

from rig.devices import Camera, Pixels, Sync
from rig.events import Exposure
from rig.run.reader import DAMAGED, MISSING, Run
from sim.scripted import UNTIMED, ScriptedCamera, ScriptedSync


class ReplayedVehicle:
    """It plays the first `triggers` of the run, so that no camera has to read the others' files."""

    def __init__(self, run: Path, triggers: int, speed_kmh: float | None = None) -> None:
        self._run = Run(run)
        self._triggers = triggers
        self._speed_kmh = speed_kmh

    def sync(self) -> Sync:
        m_per_count = self._run.manifest.config.wheel.m_per_count
        counts_per_s = self._speed_kmh / 3.6 / m_per_count if self._speed_kmh else None
        return ScriptedSync(self._run.triggers()[: self._triggers], counts_per_s)

    def camera(self, index: int) -> Camera:
        frames, losses = self._run.frames(index), self._run.losses(index)

        def expose(number: int, into: Pixels) -> Exposure:
            if (stored := frames.get(number)) is None:
                return replace(UNTIMED, fault=losses.get(number, MISSING))
            if self._run.read(stored, into) is None:
                return replace(UNTIMED, fault=DAMAGED)
            frame = stored.frame
            return replace(
                UNTIMED,
                width=frame.width,
                height=frame.height,
                uncertain=frame.uncertain,
                shift_m=frame.shift_m,
            )

        return ScriptedCamera(self._triggers, expose)
