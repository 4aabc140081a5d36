"""The real `run` on the bench, under the shim, and the checks that follow every fault."""

import contextlib
import os
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

from click.testing import CliRunner

from pipeline.cli.main import tunnelrig as commands
from sim.bench.judge import Judge
from sim.bench.scenario import Fault, Scenario
from sim.bench.wiring import Bench, Setup
from tests.command import COMMAND, summary, tunnelrig, wait_for
from tests.faults import whole_frames

WRITES, SYNCS = 1, 2
MODEL = ("--model", "linenet")  # the quickest to load
RIG = {"all_cameras": {"width": 256, "height": 136}, "camera": [{}, {}], "recording": {"segment_frames": 4}}


class Night:
    def __init__(self, folder, shim, stack):
        self.folder, self.run, self.result = folder, folder / "out" / "run", folder / "out" / "result"
        self.scenario = Scenario("A night", speed=((0, 12),), rig=RIG, faults=(Fault("kill"),))
        self.bench = Bench(self.scenario, Setup(()), folder, stack)
        self.bench.set_off_at_next_pulse = True
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self._stack, self._shim = stack, shim
        (folder / "control").write_bytes(bytes(16))
        (folder / "log").touch()

    def start(self, *more, at="K1+000", within=(), **options):
        arguments = ("--config", self.bench.config_path, "--start", at, "--direction", "increasing", "--port", "0")
        environment = {"LD_PRELOAD": self._shim, "SHIM": self.folder, "TMPDIR": self.temporary}
        with (self.folder / "output").open("wb") as output:
            self.process = process = subprocess.Popen(
                [*within, COMMAND, "run", *arguments, *MODEL, "--out", self.folder / "out", *more],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                bufsize=0,
                start_new_session=True,
                env=os.environ | environment,
                **options,
            )
        self._stack.enter_context(process)
        self._stack.callback(_kill_group, process.pid)

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def control(self, step_s=0, stalled=0):
        with (self.folder / "control").open("r+b") as file:
            file.write(struct.pack("qq", step_s, stalled))

    def roll(self, triggers):
        wanted = len(self.bench.served) + triggers
        wait_for(lambda: len(self.bench.served) >= wanted or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    def stop(self):
        self.process.stdin.write(b"stop\n")

    def cut(self):
        os.killpg(self.process.pid, signal.SIGKILL)

    def family(self):
        """The command line of each living process of its session."""
        found = {}
        for path in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.getsid(int(path.name)) == self.process.pid and (line := (path / "cmdline").read_text()):
                    found[int(path.name)] = line.strip("\0 ")
        return found

    def told(self, what):
        """The time, size and path of each such line of the shim's log."""
        lines = (line.split(" ", 3) for line in (self.folder / "log").read_text().splitlines())
        return [(int(time_ns), int(size), Path(path)) for kind, time_ns, size, path in lines if kind == what]

    def ends(self, status):
        """It leaves no process, folder, temporary file or shared memory."""
        assert self.process.wait(200) == status, self.output
        assert not re.search("Traceback|Unexpected", self.output), self.output
        wait_for(lambda: not self.family())
        made = [path for _, _, path in self.told("made") if not path.is_relative_to(self.folder / "out")]
        assert made, "the shim sees nothing"
        assert [path for path in made if path.exists() and "__pycache__" not in path.parts] == []
        assert list(self.temporary.iterdir()) == []

    def durable_at(self, path, size):
        """When that much of the file, and its name in each folder above it, had been synced."""
        names = self.told("name")
        ways = [each for each in (path, *path.parents) if each.is_relative_to(self.folder / "out")]
        times = [min((at for at, _, name in names if name == each), default=None) for each in ways]
        times.append(
            min((at for at, synced, name in self.told("data") if name == path and synced >= size), default=None)
        )
        return None if None in times else max(times)

    def lose_page_cache(self):
        """Leaves of the run only what was synced, which is the worst that a power cut may do."""
        named = {path for _, _, path in self.told("name")}
        for path in sorted([self.run, *self.run.rglob("*")], reverse=True):
            if path not in named:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            elif path.is_file():
                synced = max((size for _, size, name in self.told("data") if name == path), default=0)
                os.truncate(path, min(synced, path.stat().st_size))

    def is_intact(self):
        """Each frame is the very one that was served for its trigger, and the account balances."""
        assert list(Judge(self.scenario, self.bench, self.folder / "out").integrity()) == []
        said = verified(self.run)
        assert "is intact" in said
        assert summary(self.result)["frames_analysed"] == len(whole_frames(self.run))
        return said


def verified(run):
    """What `verify` says, which counts every whole frame, and names in chainage each that is damaged or missing."""
    done = CliRunner().invoke(commands, ["verify", str(run)], catch_exceptions=False)
    triggers, cameras, whole, lost, harmed = (int(each or 0) for each in _ACCOUNT.search(done.stdout).groups())
    assert whole == len(whole_frames(run))
    assert triggers * cameras == whole + lost + harmed
    assert harmed == sum(map(int, re.findall(r"Damage: cam\d: (\d+) frames? (?:at|from) K\d+\+\d", done.stdout)))
    return done.stdout


def replayed(run, result):
    """`replay` analyses every whole frame, and warns exactly when `verify` finds damage."""
    done = tunnelrig("replay", run, "--out", result, *MODEL)
    assert summary(result)["frames_analysed"] == len(whole_frames(run))
    assert ("is damaged" in done.stderr) == ("is damaged" in verified(run))
    return done.stdout


def pause(dice, most_s):
    time.sleep(dice.uniform(0, most_s))


def _kill_group(pid):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


_ACCOUNT = re.compile(
    r"(\d+) triggers × (\d+) cameras = (\d+) frames whole \+ (\d+) lost while recording(?: \+ (\d+))?"
)
