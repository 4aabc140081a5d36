"""The firmware's logic in Python, stepped by time. The contract tests hold the two together."""

import math
from collections import deque

from msgspec.structs import replace

from rig.sync import protocol
from rig.sync.pitch import Marks
from rig.sync.protocol import WRAP, Configure, Drive, Hello, Mode, Packet, Report, Resend, Shoot, Status
from sim.serial.board import WirePulse

HELLO = Hello(b"tunnelrig-emulator 1.0", 60_000, 2000, 2000, 2000, 5, 128)
_CLOCK_AT_BOOT_US = WRAP - 1_000_000


class ModelBoard:
    """`edges_at_boot` can start the edge counter near its wrap. The clock always starts near its own."""

    def __init__(self, edges_at_boot: int = 0) -> None:
        self._edges_at_boot = edges_at_boot
        self.boot(0.0, keep_memory=False)

    def boot(self, shaft_counts: float, keep_memory: bool) -> None:
        if not keep_memory:
            self._session = self._pulses = 0
            self._history: deque[Report] = deque(maxlen=HELLO.history)
        self._now_ns = self._heard_ns = self._next_ns = self._rested_ns = 0
        self._shaft = shaft_counts
        self._edges = self._edges_at_boot
        self._decoder = protocol.Decoder()
        self._sending = bytearray(protocol.encode(HELLO))
        self._fired: list[WirePulse] = []
        self._begin(Configure(), Mode.BOOTED)

    def run(self, until_ns: int, shaft_counts: float) -> list[WirePulse]:
        start_ns, start = self._now_ns, self._shaft
        rate = (shaft_counts - start) / max(until_ns - start_ns, 1)
        while self._now_ns < until_ns:
            self._now_ns = math.ceil(min(until_ns, max(self._now_ns + 1, self._next_event_ns(rate))))
            self._step(shaft_counts - rate * (until_ns - self._now_ns))
        fired, self._fired = self._fired, []
        return fired

    def exchange(self, received: bytes) -> bytes:
        if received:
            for packet in self._decoder.feed(received):
                self._obey(packet)
        sent = bytes(self._sending)
        self._sending.clear()
        return sent

    def _obey(self, packet: Packet) -> None:
        command = packet.message
        if isinstance(command, protocol.Identify | protocol.OtherVersion):
            self._sending += protocol.encode(HELLO, packet.sequence)
        elif isinstance(command, Configure):
            self._configure(command)
        elif isinstance(command, Drive) and self._is_ours(command.session) and command.mode < Mode.BOOTED:
            self._drive(Mode(command.mode))
        elif isinstance(command, Shoot) and self._is_ours(command.session):
            if command.number == self._pulses and not self._due:
                self._want_pulse(command.flash)
        elif isinstance(command, Resend):
            age = min(protocol.unwrap(self._pulses - command.first_number, 0), len(self._history))
            for report in list(self._history)[len(self._history) - age :][: command.reports]:
                self._sending += protocol.encode(report)
        self._step(self._shaft)
        if isinstance(command, Configure | Drive):
            self._sending += protocol.encode(self._status(), packet.sequence)

    def _is_ours(self, session: int) -> bool:
        return self._mode != Mode.BOOTED and session == self._session

    def _configure(self, setup: Configure) -> None:
        width_us = min(setup.flash_width_us, HELLO.max_flash_us)
        interval_us = max(setup.interval_us, width_us * 100 // HELLO.max_duty_percent, HELLO.min_interval_us)
        setup = replace(
            setup,
            pitch=min(max(setup.pitch, protocol.PITCH_ONE), protocol.MAX_PITCH_COUNTS * protocol.PITCH_ONE),
            flash_delay_us=min(setup.flash_delay_us, HELLO.max_delay_us),
            flash_width_us=width_us,
            interval_us=interval_us,
            period_us=max(setup.period_us, interval_us),
        )
        self._session, self._pulses = setup.session, setup.first_number
        self._history.clear()
        self._begin(setup, Mode.IDLE)

    def _begin(self, setup: Configure, mode: Mode) -> None:
        self._setup, self._mode = setup, mode
        self._forward = -1 if setup.reversed else 1
        self._marks = Marks(setup.pitch)
        self._due = self._with_flash = self._starting = self._paused = False
        self._pauses = self._overruns = 0
        self._heard_ns = self._now_ns

    def _drive(self, mode: Mode) -> None:
        self._heard_ns, self._paused = self._now_ns, False
        if mode != self._mode:
            self._mode, self._starting, self._due = mode, mode != Mode.IDLE, False
        if self._starting and not self._due:
            self._want_pulse(True)

    def _want_pulse(self, flash: bool) -> None:
        self._overruns += self._due
        self._due, self._with_flash = not self._paused, flash

    def _next_event_ns(self, rate: float) -> float:
        if self._due:
            return self._rested_ns
        if self._mode == Mode.TIME and not self._starting:
            return self._next_ns
        if self._mode == Mode.DISTANCE and rate * self._forward > 0:
            past_edge = self._shaft % 1 if self._forward > 0 else 1 - self._shaft % 1
            return self._now_ns + (self._marks.counts_to_go - past_edge) / abs(rate)
        return math.inf

    def _step(self, shaft: float) -> None:
        moved, self._shaft = math.floor(shaft) - math.floor(self._shaft), shaft
        self._edges += moved
        if not self._paused and self._now_ns - self._heard_ns > self._setup.silence_ms * 1_000_000:
            self._paused, self._due = True, False
            self._pauses += self._mode not in (Mode.IDLE, Mode.BOOTED)
        if self._mode == Mode.DISTANCE and not self._starting:
            for _ in range(self._marks.move(moved * self._forward)):
                self._want_pulse(True)
        if self._mode == Mode.TIME and not self._starting and self._now_ns >= self._next_ns:
            self._next_ns += self._setup.period_us * 1000
            self._want_pulse(True)
        if self._due and self._now_ns >= self._rested_ns:
            self._fire()

    def _fire(self) -> None:
        setup = self._setup
        if setup.zero:
            self._setup = replace(setup, origin=self._edges, zero=False)
        if self._starting:
            self._marks, self._next_ns = Marks(setup.pitch), self._now_ns + setup.period_us * 1000
        self._starting = self._due = False
        self._rested_ns = self._now_ns + setup.interval_us * 1000
        width_us = setup.flash_width_us if self._with_flash else 0
        self._fired.append(WirePulse(self._now_ns, setup.flash_delay_us * 1000, width_us * 1000))
        self._history.append(Report(self._session, self._pulses, self._count, self._time_us))
        self._sending += protocol.encode(self._history[-1])
        self._pulses = (self._pulses + 1) % WRAP

    @property
    def _count(self) -> int:
        return self._forward * (self._edges - self._setup.origin) % WRAP

    @property
    def _time_us(self) -> int:
        return (_CLOCK_AT_BOOT_US + self._now_ns // 1000) % WRAP

    def _status(self) -> Status:
        return Status(
            session=self._session,
            pulses=self._pulses,
            count=self._count,
            edges=self._edges % WRAP,
            time_us=self._time_us,
            count_slack=self._setup.count_slack,
            missed=0,
            overruns=self._overruns % 2**16,
            pauses=self._pauses % 2**8,
            kept=len(self._history),
            mode=self._mode,
        )
