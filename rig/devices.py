"""The interfaces that the vehicle, the bench and the simulator all plug into."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rig.events import Alarm, Exposure, Motion, RateLimit, SerialBytes, Trigger, TriggersEnded

Pixels = NDArray[np.uint8]
SyncEvent = Trigger | Motion | SerialBytes | Alarm | TriggersEnded


class Camera(Protocol):
    """One camera, used by one thread."""

    def open(self, after: Exposure | None = None) -> None:
        """Connects and arms, or raises DeviceError.

        `after` is the last exposure of a predecessor that died during this run. The camera then
        carries on from there, and keeps trying in `fetch` if it can't connect at once.
        """

    def rate_limits(self) -> list[RateLimit]:
        """Once it is open."""

    def fetch(self, into: Pixels, timeout_s: float) -> Exposure | Alarm | None:
        """Writes the next frame's rows to the start of the flat array `into`.

        Returns None if nothing happened in time. It doesn't raise for a device fault: a camera
        that drops out gives an Alarm, reconnects by itself and then clears that Alarm.
        """

    def close(self) -> None: ...


class Sync(Protocol):
    """The sync controller, with the encoders and flashes that go with it, used by one thread."""

    def open(self) -> None:
        """Connects and configures without triggering, or raises DeviceError."""

    def rate_limits(self) -> list[RateLimit]:
        """Once it is open."""

    def start(self, after: Trigger | None = None) -> None:
        """Starts triggering. `after` is the last trigger of a predecessor that died during this run."""

    def poll(self, timeout_s: float) -> list[SyncEvent]:
        """What has happened, with triggers in order, waiting up to `timeout_s` for something.

        It doesn't raise for a device fault. The flashes stop if the calls do.
        """

    def stop(self) -> None:
        """Stops triggering. `poll` then gives the remaining triggers, and TriggersEnded."""

    def close(self) -> None: ...


class Vehicle(Protocol):
    """Makes the devices, each in the process that will use it."""

    def sync(self) -> Sync: ...

    def camera(self, index: int) -> Camera: ...
