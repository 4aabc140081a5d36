"""One unbroken connection to a camera, from arming until it closes or drops out."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from rig.cameras.configure import configure, highest_rate_hz
from rig.cameras.counter import PulseCounter, counter_modulus, counter_value
from rig.cameras.nodes import Nodes
from rig.cameras.producer import GENICAM_ERRORS, cause_of, loaded_producer, opened_camera, optional
from rig.cameras.settings import CameraSettings, NodeSetting
from rig.cameras.stream import FrameStream
from rig.cameras.timing import ExposureTimer
from rig.devices import Pixels
from rig.errors import DeviceError
from rig.events import Exposure

CHECK_EVERY_NS = 250_000_000
# An unplugged camera looks like one with no triggers, until it is asked something.
WATCHED_NODES = ("TriggerMode", "Width")


class CameraReport(msgspec.Struct, frozen=True):
    """The camera as it was armed. `read_back` has each node that was set, in order, as it then read."""

    vendor: str
    model: str
    read_back: tuple[NodeSetting, ...]
    max_rate_hz: float | None
    has_counter: bool
    has_latch: bool


class Connection:
    def __init__(self, acquirer: Any, settings: CameraSettings, number: int) -> None:
        self._settings = settings
        self._number = number
        self._nodes = nodes = Nodes(acquirer.remote_device.node_map, settings.rename_nodes, settings.skip_nodes)
        configure(nodes, settings)
        max_rate_hz = highest_rate_hz(nodes)
        self._watched = {name: nodes.read(name) for name in WATCHED_NODES if nodes.has(name)}
        self._stream = FrameStream(acquirer, nodes, settings)
        self._timer = ExposureTimer(nodes, settings, optional(lambda: acquirer.device.timestamp_frequency))
        self._counter = self._arm()
        self._check_ns = 0
        self._failure: DeviceError | None = None
        self.underruns = 0
        self.report = CameraReport(
            vendor=optional(lambda: acquirer.device.vendor) or "",
            model=optional(lambda: acquirer.device.model) or "",
            read_back=tuple(nodes.read_back),
            max_rate_hz=max_rate_hz,
            has_counter=self._counter is not None,
            has_latch=self._timer.has_latch,
        )

    def take(self, into: Pixels) -> Exposure | None:
        """The next frame, if one is waiting. Raises DeviceError once a dead camera's last frame is taken."""
        if self._failure is None and time.monotonic_ns() >= self._check_ns:
            self._check()
        with _as_device_error("stopped streaming"):
            delivery = self._stream.take(into, with_counter=self._counter is not None)
        if delivery is None:
            if self._failure:
                raise self._failure
            return None
        start = self._timer.start_of(delivery)
        middle_ns = (start.earliest_ns + start.latest_ns) // 2
        chunk = delivery.chunk_counter
        return Exposure(
            width=self._settings.width,
            height=self._settings.height,
            time_ns=middle_ns,
            slack_ns=start.latest_ns - middle_ns,
            connection=self._number,
            counter=self._counter.unwrap(chunk) if self._counter and chunk is not None else None,
            fault=delivery.fault,
        )

    def _arm(self) -> PulseCounter | None:
        before = counter_value(self._nodes, self._settings)
        self._stream.start()
        if before is None:
            return None
        # A pulse during arming may have come before it or after. Only on the first connection does
        # that matter, because there counter 0 is taken to be trigger 0.
        if self._number == 0 and counter_value(self._nodes, self._settings) != before:
            return None
        return PulseCounter(before, counter_modulus(self._nodes), self._settings.counter_lags)

    def _check(self) -> None:
        self._check_ns = time.monotonic_ns() + CHECK_EVERY_NS
        self.underruns = max(self.underruns, self._stream.underruns())
        try:
            with _as_device_error("stopped answering"):
                if any(self._nodes.read(name) != value for name, value in self._watched.items()):
                    raise DeviceError("lost its settings, as after a restart. Check its power.")
                self._timer.latch()
        except DeviceError as error:
            self._failure = error


@contextmanager
def connected(settings: CameraSettings, number: int, search_ms: int) -> Iterator[Connection]:
    """The camera, configured and armed, or a DeviceError that leaves its name to the caller."""
    for key, value in (("producer", settings.producer), ("serial", settings.serial)):
        if not value:
            raise DeviceError(f"has no `{key}`. Set it in rig.toml; `tunnelrig cameras` lists the cameras.")
    with (
        _as_device_error("can't be armed"),
        loaded_producer(Path(settings.producer), search_ms) as harvester,
        opened_camera(harvester, settings.serial.strip()) as acquirer,
    ):
        yield Connection(acquirer, settings, number)


@contextmanager
def _as_device_error(what: str) -> Iterator[None]:
    try:
        yield
    except GENICAM_ERRORS as error:
        raise DeviceError(f"{what}: {cause_of(error)}. Check its power and cable.") from error
