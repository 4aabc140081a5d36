"""Messages to and from the controller, over a link that may vanish and return."""

import contextlib

import msgspec

from rig.errors import DeviceError
from rig.sync.journal import CONTROLLER, Journal, Kind
from rig.sync.link import Link
from rig.sync.protocol import VERSION, Decoder, Hello, Identify, Message, OtherVersion, encode

_RETRY_NS = 250_000_000
_SILENT_NS = 1_000_000_000
_SILENT_COMMANDS = 5
_SEQUENCES = 255


class Sent(msgspec.Struct, frozen=True):
    """A command's place among all those sent, and the time just before it went."""

    index: int
    time_ns: int


class Heard(msgspec.Struct, frozen=True):
    message: Message | OtherVersion
    time_ns: int
    answers: Sent | None


class Channel:
    def __init__(self, link: Link, port: str, journal: Journal) -> None:
        self.commands = 0
        self.name = f"{CONTROLLER} on {port}"
        self._link = link
        self._journal = journal
        self._decoder = Decoder()
        self._unanswered: dict[int, Sent] = {}
        self._reopen_ns: int | None = None
        self._last_heard = Sent(0, 0)

    def open(self, timeout_s: float) -> Hello:
        """Keeps asking, because opening the port may have sent the board into its bootloader."""
        self._link.open()
        now_ns = self._journal.now_ns
        deadline_ns = now_ns() + timeout_s * 1e9
        ask_ns = now_ns()
        while now_ns() < deadline_ns:
            if now_ns() >= ask_ns:
                self.send(Identify())
                ask_ns = now_ns() + _RETRY_NS
            for heard in self._read(0.05):
                if isinstance(heard.message, Hello):
                    return heard.message
                if isinstance(heard.message, OtherVersion):
                    raise DeviceError(
                        f"{self.name}: its firmware speaks protocol {heard.message.version}, not {VERSION}. "
                        "Flash the firmware of this release (docs/sync-controller.md)."
                    )
        raise DeviceError(
            f"{self.name}: no answer in {timeout_s:g} s. Check that this is the controller's port, "
            "and that the board has the firmware (docs/sync-controller.md)."
        )

    def send(self, message: Message) -> None:
        sequence = self.commands % _SEQUENCES + 1
        self._unanswered[sequence] = Sent(self.commands, self._journal.now_ns())
        self.commands += 1
        if self._reopen_ns is None:
            data = encode(message, sequence)
            try:
                self._link.write(data)
                self._journal.tape(CONTROLLER, True, data)
            except OSError:
                self._drop()

    def receive(self, timeout_s: float) -> list[Heard]:
        spoilt = self._decoder.frames.spoilt
        heard = self._read(timeout_s)
        if self._decoder.frames.spoilt > spoilt:
            text = f"{self.name}: noise on the line. Keep its cable away from the flashes' cables."
            self._journal.notice(Kind.LINE_NOISE, CONTROLLER, text)
        if heard:
            self._journal.clear(Kind.CONTROLLER_SILENT, CONTROLLER)
        elif self._is_silent():
            text = f"{self.name}: no answer. Stop the vehicle, and check its cable and power."
            self._journal.alarm(Kind.CONTROLLER_SILENT, CONTROLLER, text)
        return heard

    def close(self) -> None:
        self._link.close()

    def _is_silent(self) -> bool:
        """Time alone would blame the controller for a stall of the host's."""
        ignored = self.commands - self._last_heard.index
        waited_ns = self._journal.now_ns() - self._last_heard.time_ns
        return self._reopen_ns is not None or (ignored > _SILENT_COMMANDS and waited_ns > _SILENT_NS)

    def _read(self, timeout_s: float) -> list[Heard]:
        if self._reopen_ns is not None and self._journal.now_ns() >= self._reopen_ns:
            self._reopen_ns = self._journal.now_ns() + _RETRY_NS
            with contextlib.suppress(DeviceError):
                self._link.open()
                self._reopen_ns = None
        try:
            data = self._link.read(timeout_s)
        except OSError:
            self._drop()
            return []
        if not data:
            return []
        now_ns = self._journal.now_ns()
        self._journal.tape(CONTROLLER, False, data)
        packets = self._decoder.feed(data)
        if packets:
            self._last_heard = Sent(self.commands, now_ns)
        return [Heard(each.message, now_ns, self._unanswered.pop(each.sequence, None)) for each in packets]

    def _drop(self) -> None:
        """Closes at once: while the old port is open, a USB device that returns gets another name."""
        self._link.close()
        self._decoder = Decoder()
        self._reopen_ns = self._journal.now_ns() + _RETRY_NS
