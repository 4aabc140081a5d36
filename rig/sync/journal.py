"""What the serial devices have to tell, gathered between polls."""

from collections import deque
from collections.abc import Callable
from enum import StrEnum

from rig.devices import SyncEvent
from rig.events import Alarm, Motion, SerialBytes

CONTROLLER = "controller"
ENCODER = "encoder"

_NOTICE_NS = 5_000_000_000


class Kind(StrEnum):
    """The alarms' kinds. They are stored in runs and named in bench scenarios, so they never change."""

    CONTROLLER_SILENT = "controller_silent"
    CONTROLLER_RESET = "controller_reset"
    PULSES_UNKNOWN = "pulses_unknown"
    LINE_NOISE = "line_noise"
    REPORTS_LOST = "reports_lost"
    TRIGGERS_PAUSED = "triggers_paused"
    TRIGGER_OVERRUN = "trigger_overrun"
    ENCODER_OVERRUN = "encoder_overrun"
    ENCODER_REVERSED = "encoder_reversed"
    ENCODER_SILENT = "encoder_silent"
    ENCODER_DISAGREES = "encoder_disagrees"
    ENCODER_UNREACHABLE = "encoder_unreachable"
    ENCODER_RESET = "encoder_reset"
    FLASH_ADJUSTED = "flash_adjusted"
    FLASH_UNVERIFIED = "flash_unverified"


class Journal:
    """Alarms, each told once when raised and once when cleared, and raw bytes. Only `tape` is thread-safe."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self.now_ns = now_ns
        self.events: list[SyncEvent] = []
        self._expiries_ns: dict[tuple[Kind, str], int | None] = {}
        self._taped: deque[SerialBytes] = deque(maxlen=100_000)

    def alarm(self, kind: Kind, device: str, text: str, expiry_ns: int | None = None) -> None:
        if (kind, device) not in self._expiries_ns:
            self.events.append(Alarm(kind.value, device, text, self.now_ns()))
        self._expiries_ns[kind, device] = expiry_ns

    def notice(self, kind: Kind, device: str, text: str) -> None:
        """An alarm for something already over. It clears itself once the crew has had time to read it."""
        self.alarm(kind, device, text, self.now_ns() + _NOTICE_NS)

    def clear(self, kind: Kind, device: str) -> None:
        if (kind, device) in self._expiries_ns:
            del self._expiries_ns[kind, device]
            self.events.append(Alarm(kind.value, device, "Cleared.", self.now_ns(), active=False))

    def tape(self, device: str, sent: bool, data: bytes) -> None:
        self._taped.append(SerialBytes(device, sent, data, self.now_ns()))

    def forget_motion(self) -> None:
        """Drops what was counted while setting up, which isn't on the scale of the run that starts."""
        self.events = [event for event in self.events if not isinstance(event, Motion)]

    def take(self) -> list[SyncEvent]:
        """The events so far, with the bytes joined into one record for each device and direction."""
        for (kind, device), expiry_ns in list(self._expiries_ns.items()):
            if expiry_ns is not None and expiry_ns <= self.now_ns():
                self.clear(kind, device)
        streams: dict[tuple[str, bool], list[SerialBytes]] = {}
        for _ in range(len(self._taped)):
            piece = self._taped.popleft()
            streams.setdefault((piece.device, piece.sent), []).append(piece)
        events, self.events = self.events, []
        for (device, sent), pieces in streams.items():
            data = b"".join(piece.data for piece in pieces)
            events.append(SerialBytes(device, sent, data, pieces[0].time_ns))
        return events
