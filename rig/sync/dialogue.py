"""A device that answers one line of text at a time."""

import time

from rig.errors import DeviceError
from rig.sync.journal import Journal
from rig.sync.link import SerialLink

MAX_ANSWER_BYTES = 4096


class Dialogue:
    """Commands end in a carriage return, and answers in `prompt`."""

    def __init__(self, device: str, port: str, baud: int, prompt: bytes, journal: Journal) -> None:
        self.name = f"{device} on {port}"
        self.link = SerialLink(device, port, baud)
        self._device, self._baud, self._prompt, self._journal = device, baud, prompt, journal

    def ask(self, command: str, timeout_s: float = 2.0) -> str:
        data, answer = f"{command}\r".encode(), b""
        deadline_s = time.monotonic() + timeout_s
        try:
            self._read(0)  # What came too late for an earlier command isn't the answer to this one.
            self.link.write(data)
            self._journal.tape(self._device, True, data)
            while self._prompt not in answer:
                left_s = deadline_s - time.monotonic()
                answer += self._read(max(left_s, 0))
                if len(answer) > MAX_ANSWER_BYTES:
                    raise DeviceError(f"{self.name}: its answer to {command} doesn't end. Check `port` and `baud`.")
                if left_s <= 0 and self._prompt not in answer:
                    raise TimeoutError
        except OSError as error:
            raise DeviceError(
                f"{self.name}: no answer to {command} at {self._baud} baud. Check its cable and `port`."
            ) from error
        return answer.decode("ascii", "replace")

    def _read(self, timeout_s: float) -> bytes:
        if data := self.link.read(timeout_s):
            self._journal.tape(self._device, False, data)
        return data
