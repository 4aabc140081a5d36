"""The real driver and an emulated controller in virtual time, with a record of both sides."""

import math

from rig.config import RigConfig
from rig.devices import SyncEvent
from rig.events import Alarm, Trigger, TriggersEnded
from rig.sync.driver import SerialSync
from sim.serial.board import Board
from sim.serial.controller import ControllerEmulator, Pulse
from sim.serial.emulator import Position, Shaft
from sim.serial.virtual import VirtualEncoder, VirtualLink


class VirtualBench:
    """The clock starts at 0. `pulses` is the truth, and `events` is what the driver made of it."""

    def __init__(self, config: RigConfig, position_m: Position, board: Board | None = None, seed: int = 0) -> None:
        self.config = config
        self.pulses: list[Pulse] = []
        self.events: list[SyncEvent] = []
        self.controller = ControllerEmulator(config.wheel, position_m, self.pulses.append, board, seed=seed)
        self.link = VirtualLink(self.controller)
        self.encoder: VirtualEncoder | None = None
        if config.encoder:
            shaft = Shaft(config.encoder.wheel or config.wheel, position_m)
            self.encoder = VirtualEncoder(shaft, self.link, config.encoder.modbus.wraps_at)
        self.sync = self._open()

    @property
    def triggers(self) -> list[Trigger]:
        return self.of_type(Trigger)

    def of_type[E](self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def alarms(self, active: bool = True) -> list[str]:
        """The kinds raised, or cleared, in order."""
        return [alarm.kind for alarm in self.of_type(Alarm) if alarm.active == active]

    def run(self, duration_s: float) -> None:
        until_ns = self.link.now_ns() + round(duration_s * 1e9)
        while (left_ns := until_ns - self.link.now_ns()) > 0:
            self.events += self.sync.poll(left_ns / 1e9)

    def finish(self) -> None:
        self.sync.stop()
        ended = False
        while not ended:
            events = self.sync.poll(0.1)
            self.events += events
            ended = TriggersEnded() in events

    def kill_host(self, dead_s: float) -> None:
        """The driver's process dies without a word, and another takes over."""
        self.link.close()
        self.link.wait(dead_s)
        self.sync = self._open()
        self.sync.start(after=next(event for event in reversed(self.events) if isinstance(event, Trigger)))

    def misplaced(self) -> list[Trigger]:
        """The triggers that are further from their pulses than they admit. Pulses must all have numbers."""
        wrong = []
        for trigger, pulse in zip(self.triggers, self.pulses, strict=True):
            counts = (pulse.position_m - self.pulses[0].position_m) / self.config.wheel.m_per_count
            # An encoder's own step is outside `count_slack`.
            count_error = math.floor(abs(trigger.count - counts) - 0.1)
            if count_error > trigger.count_slack or abs(trigger.time_ns - pulse.time_ns) > trigger.slack_ns:
                wrong.append(trigger)
        return wrong

    def _open(self) -> SerialSync:
        sync = SerialSync(self.config, self.link, self.link.now_ns, self.encoder)
        sync.open()
        return sync
