"""The command under test, in a process group of its own."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

_TITLE = "tunnelrig "


class Command:
    def __init__(self, arguments: Sequence[str | Path], log: Path, hide_gpu: bool) -> None:
        environment = os.environ | ({"CUDA_VISIBLE_DEVICES": ""} if hide_gpu else {})
        self._log = log
        with log.open("ab") as file:
            self._from_byte = file.tell()
            self._process = subprocess.Popen(
                arguments,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                bufsize=0,
                start_new_session=True,
                env=environment,
            )
        assert self._process.stdin is not None
        self._keyboard = self._process.stdin

    @property
    def status(self) -> int | None:
        return self._process.poll()

    @property
    def output(self) -> str:
        return self._log.read_bytes()[self._from_byte :].decode(errors="replace")

    def type(self, line: str) -> None:
        if self.status is None:
            with contextlib.suppress(BrokenPipeError):
                self._keyboard.write(f"{line}\n".encode())

    def workers(self) -> dict[str, int]:
        """The process ID of each of its workers, by title."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                pid = int(path.parent.name)
                if os.getpgid(pid) == self._process.pid and (title := path.read_text().strip("\0 ")).startswith(_TITLE):
                    found[title.removeprefix(_TITLE)] = pid
        return found

    def cpu_s(self) -> dict[str, float]:
        """The processor time that each stage has used so far."""
        used: dict[str, float] = {}
        for title, pid in (self.workers() | {"supervisor": self._process.pid}).items():
            with contextlib.suppress(OSError):
                user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
                stage = title.partition("-")[0]
                used[stage] = used.get(stage, 0) + (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
        return used

    def interrupt_twice(self) -> None:
        """As Ctrl-C does: the recording is finished, and the analysis is left."""
        for _ in range(2):
            self._process.send_signal(signal.SIGINT)
            time.sleep(0.5)

    def kill(self) -> None:
        """Every process at once, as a power cut would."""
        if self.status is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._keyboard.close()
