"""What a running command uses, seen from outside."""

import contextlib
from pathlib import Path

from sim.bench.command import Command
from tests.command import COMMAND


class Watched(Command):
    def __init__(self, folder, *arguments):
        super().__init__([COMMAND, *map(str, arguments)], folder / "output.txt", hide_gpu=False)
        self.stages_s = {}
        self.memory_mb = 0

    def look(self):
        self.stages_s |= {name: max(used, self.stages_s.get(name, 0)) for name, used in self.cpu_s().items()}

    def weigh(self):
        """Shared pages count once, by proportional set size. It is slow enough to disturb a timing."""
        kilobytes = 0
        for pid in (self._process.pid, *self.workers().values()):
            with contextlib.suppress(OSError, IndexError):
                kilobytes += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        self.memory_mb = max(self.memory_mb, kilobytes / 1024)

    def shares(self):
        whole = sum(self.stages_s.values())
        ranked = sorted(self.stages_s.items(), key=lambda item: -item[1])
        return ", ".join(f"{name} {used / whole:.0%}" for name, used in ranked if used / whole >= 0.005)
