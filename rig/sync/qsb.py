"""A US Digital QSB quadrature counter."""

import re
import time

from rig.errors import DeviceError
from rig.sync.dialogue import Dialogue
from rig.sync.encoder import Reading, since
from rig.sync.journal import ENCODER, Journal

_BAUD = 230400
_TIMEOUT_S = 0.3
_COUNT_MODE = 0x03
_COUNT = 0x0E
_ANSWER_FORMAT = 0x15
_FREE_RUNNING_X4 = 0x03
_SPACES_TIME_AND_LINE_ENDS = 0xF


class QsbCounter:
    """Polled and not streamed, because a request and its answer bound the time of each count."""

    modulus = 2**32

    def __init__(self, port: str, journal: Journal) -> None:
        self._dialogue = Dialogue(ENCODER, port, _BAUD, b"!", journal)
        self._restarted = False
        self._in_turn = False

    def open(self) -> None:
        self._dialogue.link.open()

    def read(self) -> Reading:
        if not self._in_turn:
            self._ask("R", _COUNT_MODE)  # A late count must fail here, and not pass for the next one.
        # As delivered, and again after any reset, it counts modulo 500. Its counts look sound even so,
        # and a count is believed only if the mode was still right after it was taken.
        for _ in range(2):
            sent_ns = time.monotonic_ns()
            value = self._ask("R", _COUNT)
            moment = since(sent_ns)
            if self._ask("R", _COUNT_MODE) == _FREE_RUNNING_X4:
                restarted, self._restarted = self._restarted, False
                return Reading(value, moment, restarted)
            self._restarted = True
            self._ask("W", _ANSWER_FORMAT, f"{_SPACES_TIME_AND_LINE_ENDS:X}")
            self._ask("W", _COUNT_MODE, f"{_FREE_RUNNING_X4:02X}")
        raise DeviceError(f"{self._dialogue.name}: it won't count freely. Unplug it and plug it in again.")

    def close(self) -> None:
        self._dialogue.link.close()

    def _ask(self, verb: str, register: int, data: str = "") -> int:
        command = f"{verb}{register:02X}{data}"
        self._in_turn = False
        answer = self._dialogue.ask(command, _TIMEOUT_S)
        if match := re.search(rf"{verb.lower()} ?{register:02X} ?([0-9A-F]{{8}}) ?([0-9A-F]{{8}} ?)?!", answer):
            self._in_turn = True
            return int(match[1], 16)
        raise DeviceError(
            f"{self._dialogue.name}: it answered {command} with {answer.strip()!r}. Check that it is a QSB."
        )
