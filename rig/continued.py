"""The real vehicle after a restart. Its drivers count from nought again, and the run goes on from where it was."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from calibration.odometry import Wheel
from rig.cameras.genicam import GenicamCamera
from rig.config import RigConfig
from rig.devices import Camera, Sync, SyncEvent
from rig.events import Motion, RateLimit, Trigger
from rig.run.legs import Leg
from rig.sync.driver import SerialSync

# The wheel says nothing of the step across a break. Given as the first count's slack, that frees the track's fit to
# place each leg by its own start, whatever error the one before had gathered.
_UNMEASURED_M = 200.0


class ContinuedVehicle:
    """`config` is the rig as it is now, as its ports may have been renamed since the run began."""

    def __init__(self, run: Path, config: dict[str, Any], leg: dict[str, Any]) -> None:
        self._config, self._leg = msgspec.convert(config, RigConfig), msgspec.convert(leg, Leg)

    def sync(self) -> Sync:
        return ContinuedSync(SerialSync(self._config), self._leg, self._config.wheel)

    def camera(self, index: int) -> Camera:
        return GenicamCamera(self._config.cameras[index])


class ContinuedSync:
    def __init__(self, device: Sync, leg: Leg, wheel: Wheel) -> None:
        self._device, self._leg, self._unmeasured = device, leg, wheel.counts(_UNMEASURED_M) if leg.first else 0

    def open(self) -> None:
        self._device.open()

    def rate_limits(self) -> list[RateLimit]:
        return self._device.rate_limits()

    def start(self, after: Trigger | None = None) -> None:
        self._device.start(after and self._moved(after, -1, after.number == self._leg.first))

    def poll(self, timeout_s: float) -> list[SyncEvent]:
        return [self._on_run(event) for event in self._device.poll(timeout_s)]

    def stop(self) -> None:
        self._device.stop()

    def close(self) -> None:
        self._device.close()

    def _on_run(self, event: SyncEvent) -> SyncEvent:
        if isinstance(event, Motion):
            check = None if event.check_count is None else event.check_count + self._leg.count
            return replace(event, count=event.count + self._leg.count, check_count=check)
        return self._moved(event, 1, event.number == 0) if isinstance(event, Trigger) else event

    def _moved(self, trigger: Trigger, sign: int, is_first: bool) -> Trigger:
        return replace(
            trigger,
            number=trigger.number + sign * self._leg.first,
            count=trigger.count + sign * self._leg.count,
            count_slack=trigger.count_slack + sign * self._unmeasured * is_first,
        )
