"""The sync controller on the vehicle: a board, its wheel, its trigger wire and its faults."""

from collections.abc import Callable

import msgspec

from calibration.odometry import Wheel
from rig.sync.framing import DELIMITER
from rig.sync.protocol import Decoder, Report
from sim.serial.board import Board, WirePulse
from sim.serial.emulator import Emulator, Position, Shaft
from sim.serial.model import ModelBoard

# The wheel turns steadily within a step. At 1.5 m/s² that is out by 0.02 mm at most.
MAX_STEP_NS = 10_000_000


class Pulse(msgspec.Struct, frozen=True):
    """A rising edge on the cameras' trigger wire: exactly when, and where the vehicle truly was."""

    time_ns: int
    position_m: float
    flash: bool
    flash_delay_us: float = 0.0
    flash_width_us: float = 0.0


class ControllerEmulator(Emulator):
    """After a reset it is deaf and blind for `boot_s`, as a board is in its bootloader."""

    def __init__(
        self,
        wheel: Wheel,
        position_m: Position,
        on_pulse: Callable[[Pulse], None],
        board: Board | None = None,
        boot_s: float = 0.1,
        seed: int = 0,
    ) -> None:
        super().__init__(seed)
        self.shaft = Shaft(wheel, position_m)
        self._position_m = position_m
        self._on_pulse = on_pulse
        self._board = board or ModelBoard()
        self._boot_ns = round(boot_s * 1e9)
        self._now_ns: int | None = None
        self._board_ns = 0.0
        self._clock_rate = 1.0
        self._boots_at_ns: int | None = 0
        self._keeps_memory = False
        self._unfinished = b""
        self._reports_to_drop = 0
        self._drop_for_good = False
        self._doomed: set[Report] = set()

    def set_drift(self, parts_per_million: float) -> None:
        self._clock_rate = 1 + parts_per_million / 1e6

    def drop_reports(self, reports: int, for_good: bool = False) -> None:
        """Loses the next few reports. Those lost `for_good` are lost again whenever they are resent."""
        with self._lock:
            self._reports_to_drop, self._drop_for_good = reports, for_good

    def pulse_dtr(self) -> None:
        self.reset()

    def _restart(self, power_cycle: bool) -> None:
        self._boots_at_ns = 0 if self._now_ns is None else self._now_ns + self._boot_ns
        self._keeps_memory &= not power_cycle

    def _step(self, now_ns: int, received: bytes) -> bytes:
        if self._now_ns is None:
            self._now_ns = now_ns
            self._run(now_ns, now_ns)
        while self._now_ns < now_ns:
            start_ns, self._now_ns = self._now_ns, min(now_ns, self._now_ns + MAX_STEP_NS)
            self._run(start_ns, self._now_ns)
        if not self._powered or self._boots_at_ns is not None:
            return b""
        sent = self._board.exchange(received)
        if received:
            self._run(now_ns, now_ns)  # A command may have fired a pulse.
        return self._filter(sent)

    def _run(self, start_ns: int, end_ns: int) -> None:
        counts = self.shaft.counts(end_ns)
        if not self._powered:
            return
        if self._boots_at_ns is None:
            self._board_ns += (end_ns - start_ns) * self._clock_rate
            for pulse in self._board.run(round(self._board_ns), counts):
                self._emit(pulse, end_ns - round((self._board_ns - pulse.time_ns) / self._clock_rate))
        elif end_ns >= self._boots_at_ns:
            self._board.boot(counts, self._keeps_memory)
            self._board_ns, self._boots_at_ns, self._keeps_memory = 0.0, None, True

    def _emit(self, pulse: WirePulse, time_ns: int) -> None:
        delay_us, width_us = pulse.flash_delay_ns / 1000, pulse.flash_width_ns / 1000
        self._on_pulse(Pulse(time_ns, self._position_m(time_ns), width_us > 0, delay_us, width_us))

    def _filter(self, sent: bytes) -> bytes:
        if not sent:
            return sent
        *frames, self._unfinished = (self._unfinished + sent).split(DELIMITER)
        return b"".join(frame + DELIMITER for frame in frames if not self._drops(frame))

    def _drops(self, frame: bytes) -> bool:
        if not frame or not (self._reports_to_drop or self._doomed):
            return False
        packets = Decoder().feed(frame + DELIMITER)
        if not packets or not isinstance(report := packets[0].message, Report):
            return False
        if report in self._doomed or not self._reports_to_drop:
            return report in self._doomed
        self._reports_to_drop -= 1
        if self._drop_for_good:
            self._doomed.add(report)
        return True
