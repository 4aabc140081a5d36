"""The vehicle's `Sync`: the controller, the host encoder and the flash controllers on their serial ports."""

import time
from collections.abc import Callable

from rig.config import RigConfig
from rig.devices import SyncEvent
from rig.errors import DeviceError
from rig.events import RateLimit, Trigger, TriggersEnded
from rig.sync.channel import Channel
from rig.sync.crosscheck import CheckedPosition
from rig.sync.encoder import HostEncoder, PolledEncoder
from rig.sync.follower import Follower
from rig.sync.gardasoft import set_up_flash
from rig.sync.journal import CONTROLLER, Journal
from rig.sync.limits import Limits, find_limits, make_setup
from rig.sync.link import Link, SerialLink
from rig.sync.modbus import ModbusCounter
from rig.sync.odometer import Odometer
from rig.sync.position import ControllerPosition, HostPosition
from rig.sync.protocol import BAUD, Configure, Mode
from rig.sync.qsb import QsbCounter
from rig.sync.settings import EncoderSettings
from rig.sync.track import Fix

_START_S = 1.0
_STOP_NS = 5_000_000_000
_PACING_NS = 5_000_000


class SerialSync:
    """`link`, `now_ns` and `encoder` replace the real ports and clock, to run in virtual time.

    Between `open` and `start`, `poll` and `shoot` work for setting up. They take the controller
    over, so a successor calls neither before `start(after)`.
    """

    limits: Limits

    def __init__(
        self,
        config: RigConfig,
        link: Link | None = None,
        now_ns: Callable[[], int] = time.monotonic_ns,
        encoder: HostEncoder | None = None,
    ) -> None:
        port = config.controller.port
        self._config = config
        self._now_ns = now_ns
        self._journal = Journal(now_ns)
        self._channel = Channel(link or SerialLink(CONTROLLER, port, BAUD), port, self._journal)
        self._odometer: Odometer | None = None
        if config.encoder:
            encoder = encoder or _polled_encoder(config.encoder, self._journal)
            self._odometer = Odometer(config, config.encoder, encoder, self._journal)
        self._setup = Configure()
        self._position = ControllerPosition(config, self._journal, None)
        self._follower: Follower | None = None
        self._mode = Mode.IDLE
        self._stop_by_ns: int | None = None
        self._ended = False
        self._shot: Trigger | None = None

    def open(self) -> None:
        config = self._config
        try:
            hello = self._channel.open(config.controller.connect_s)
            widths_us = [config.flash.width_us]
            for index, flash in enumerate(config.flash.gardasoft):
                pulses = set_up_flash(f"flash{index + 1}", flash, config.flash.width_us, self._journal)
                widths_us += [pulse.width_us for pulse in pulses]
            self.limits = find_limits(config, hello, max(widths_us))
            self._setup = make_setup(config, hello, self.limits, self._channel.name)
            if self._odometer:
                self._open_encoder(self._odometer)
        except DeviceError:
            self.close()
            raise

    def rate_limits(self) -> list[RateLimit]:
        counts = self._config.trigger.pitch_m / self._config.wheel.m_per_count
        counting = RateLimit(self.limits.max_edges_per_s / counts, "the controller's highest encoder rate")
        return [
            RateLimit(self.limits.flash_triggers_per_s, "the flashes' duty limit"),
            RateLimit(self.limits.link_triggers_per_s, "the controller's serial line"),
            *([] if self._host_places else [counting]),
        ]

    def start(self, after: Trigger | None = None) -> None:
        mode = Mode.COMMAND if self._host_places else Mode.DISTANCE
        follower = self._follow(Mode.TIME if self._config.trigger.mode == "time" else mode, after)
        self._work_until(lambda: follower.in_step, _START_S)

    def poll(self, timeout_s: float) -> list[SyncEvent]:
        self._work_until(lambda: bool(self._journal.events), timeout_s)
        return self._journal.take()

    def shoot(self, flash: bool) -> Trigger:
        """Fires one pulse while no run is going. `poll` doesn't give it, and a run still starts at 0."""
        if self._mode != Mode.IDLE:
            raise DeviceError(f"{self._channel.name} is triggering. Stop the run before a single shot.")
        follower = self._follower or self._follow(Mode.IDLE, None)
        before = self._shot
        follower.shoot(flash)
        self._work_until(lambda: self._shot is not before, self._config.controller.connect_s)
        if self._shot is None or self._shot is before:
            self._follower = None  # Or the shot would be asked for again.
            raise DeviceError(f"{self._channel.name}: no answer to a single shot. Check its cable and power.")
        return self._shot

    def stop(self) -> None:
        if self._stop_by_ns is None and not self._ended:
            self._stop_by_ns = self._now_ns() + _STOP_NS
            (self._follower or self._follow(Mode.IDLE, None)).stop()

    def close(self) -> None:
        if self._follower and self._mode != Mode.IDLE:
            self._follower.stop()
        self._follower, self._mode = None, Mode.IDLE
        self._channel.close()
        if self._odometer:
            self._odometer.encoder.close()

    @property
    def _host_places(self) -> bool:
        return self._config.encoder is not None and self._config.encoder.role == "position"

    def _open_encoder(self, odometer: Odometer) -> None:
        odometer.encoder.open()
        deadline_ns = self._now_ns() + self._config.controller.connect_s * 1e9
        while not odometer.track.has_speed:
            if self._now_ns() > deadline_ns:
                raise DeviceError(f"{odometer.name}: it stopped answering. Check its cable and power.")
            self._channel.receive(0.02)
            odometer.take_readings()

    def _follow(self, mode: Mode, after: Trigger | None) -> Follower:
        config, journal, odometer = self._config, self._journal, self._odometer
        if odometer is None:
            self._position = ControllerPosition(config, journal, after)
        elif self._host_places:
            odometer.update()
            self._position = HostPosition(config, journal, after, odometer, self._setup.pitch)
        else:
            self._position = CheckedPosition(config, journal, after, odometer)
        if mode != Mode.IDLE:
            journal.forget_motion()
            self._ended = False
        self._mode = mode
        self._follower = Follower(config, self._channel, journal, self._setup, mode, after, self._position.witness)
        return self._follower

    def _work_until(self, done: Callable[[], bool], timeout_s: float) -> None:
        deadline_ns = self._now_ns() + round(timeout_s * 1e9)
        while True:
            follower = self._follower or self._follow(Mode.IDLE, None)
            follower.tick()
            now_ns = self._now_ns()
            until_ns = now_ns if done() else min(deadline_ns, follower.heartbeat_ns)
            if self._mode == Mode.COMMAND:
                until_ns = min(until_ns, now_ns + _PACING_NS)
            self._work(follower, max(until_ns - now_ns, 0) / 1e9)
            if done() or self._now_ns() >= deadline_ns:
                return

    def _work(self, follower: Follower, timeout_s: float) -> None:
        news = self._channel.receive(timeout_s)
        if self._odometer:
            self._odometer.update()
        for heard in news:
            follower.hear(heard)
        stop_by_ns = self._stop_by_ns
        ended = stop_by_ns is not None and (follower.in_step or self._now_ns() > stop_by_ns)
        if ended and not follower.in_step:
            follower.give_up()
        for found in follower.found:
            self._tell(found)
        follower.found.clear()
        if ended:
            self._journal.events.append(TriggersEnded())
            self._mode, self._stop_by_ns = Mode.IDLE, None
            self._follower, self._ended = None, True
        elif self._mode == Mode.COMMAND and stop_by_ns is None and self._position.pulse_due():
            follower.shoot(flash=True)

    def _tell(self, found: Trigger | Fix) -> None:
        if isinstance(found, Fix):
            if not self._ended and (motion := self._position.motion(found)):
                self._journal.events.append(motion)
        elif self._mode == Mode.IDLE:
            self._shot = self._position.trigger(found)
        else:
            self._journal.events.append(self._position.trigger(found))


def _polled_encoder(settings: EncoderSettings, journal: Journal) -> HostEncoder:
    if settings.kind == "qsb":
        return PolledEncoder(QsbCounter(settings.port, journal))
    return PolledEncoder(ModbusCounter(settings.port, settings.modbus, journal))
