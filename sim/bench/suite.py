"""Plays scenarios to the real commands, and reports."""

import re
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from calibration.errors import InputError
from rig.events import Trigger
from rig.run.layout import EVENTS
from rig.run.reader import Run
from sim.bench.command import Command
from sim.bench.faults import schedule
from sim.bench.judge import Judge
from sim.bench.ramp import Ramp
from sim.bench.scenario import Scenario
from sim.bench.wiring import Bench
from sim.bench.wiring import Setup as Setup
from sim.serial.controller import Pulse

_AT_ONCE = 3  # small scenarios spend most of their time waiting for the vehicle
_TICK_S = 0.01
_PATIENCE_S = 120


class Outcome(msgspec.Struct, frozen=True):
    name: str
    seconds: float
    figures: str
    failures: list[str]
    output: str

    def __str__(self) -> str:
        line = f"{'FAIL' if self.failures else 'pass'}  {self.name:<22}{self.seconds:6.1f} s  {self.figures}"
        return "\n".join([line, *(f"      {failure}" for failure in self.failures)])


def run_suite(scenarios: Sequence[Scenario], setup: Setup, out: Path | None) -> Iterator[Outcome]:
    """A scenario that measures speed, or uses the user's own rig, has the machine to itself."""
    if out and out.exists() and any(out.iterdir()):
        raise InputError(f"{out} isn't empty, and a run is never overwritten. Choose another --out.")
    if setup.real and not setup.config:
        raise InputError("--real needs the --config that names those devices.")
    alone = [each for each in scenarios if each.job == "ramp" or each.long or setup.config]
    together = [each for each in scenarios if each not in alone]
    cancelled = threading.Event()

    def play(scenario: Scenario) -> Outcome:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tunnelrig-hil-")))
            if out:
                (folder := out.absolute() / scenario.name).mkdir(parents=True)
            return _Trial(scenario, setup, folder, stack, cancelled).play()

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        try:
            yield from pool.map(play, together)
        finally:
            cancelled.set()
    cancelled.clear()
    yield from map(play, alone)


def write_junit(path: Path, outcomes: Sequence[Outcome]) -> None:
    failures = sum(bool(outcome.failures) for outcome in outcomes)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="hil", tests=str(len(outcomes)), failures=str(failures), errors="0"
    )
    for outcome in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="hil", name=outcome.name, time=f"{outcome.seconds:.2f}"
        )
        if outcome.failures:
            ElementTree.SubElement(case, "failure", message=outcome.failures[0]).text = "\n".join(outcome.failures)
        ElementTree.SubElement(case, "system-out").text = f"{outcome.figures}\n{outcome.output}"
    text = ElementTree.tostring(root, encoding="unicode", xml_declaration=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(re.sub(r"[\x00-\x08\x0b-\x1f]", "", text) + "\n", encoding="utf-8")  # XML can't hold those


class _Trial:
    def __init__(
        self, scenario: Scenario, setup: Setup, folder: Path, stack: ExitStack, cancelled: threading.Event
    ) -> None:
        self._began = time.monotonic()
        self._scenario, self._setup, self._folder, self._stack, self._cancelled = (
            scenario,
            setup,
            folder,
            stack,
            cancelled,
        )
        self._bench = Bench(scenario, setup, folder, stack)
        self._steps = schedule(scenario, self._bench, lambda: self._command)
        self._ramp = Ramp(scenario, self._bench) if scenario.job == "ramp" else None
        self._failures: list[str] = []

    def play(self) -> Outcome:
        scenario, expect = self._scenario, self._scenario.expect
        if scenario.baseline:
            self._start("preflight", "--save-baseline")
            self._wait()
            self._bench.served.clear()
        while self._steps and self._steps[0].at_s is None:
            self._steps.pop(0).action()
        if scenario.job == "preflight":
            self._start("preflight", *scenario.arguments)
            self._wait()
            figures = self._command.output.strip().rpartition("\n")[2]
        else:
            figures = self._drive()
        output, status = self._command.output, self._command.status
        cut_short = self._ramp or any(fault.kind == "power_cut" for fault in scenario.faults)
        if status != expect.status and not cut_short:
            self._failures.append(f"exit status {status}: {output.strip().rpartition(chr(10))[2]}")
        self._failures += [f"it never said {text!r}" for text in expect.says if text not in output]
        return Outcome(scenario.name, time.monotonic() - self._began, figures, self._failures, output)

    def _start(self, *arguments: str) -> None:
        common: list[str | Path] = ["--config", self._bench.config_path, "--out", self._folder]
        common += ["--model", self._setup.model] if self._setup.model else []
        self._command: Command = Command(
            [*self._setup.command, *arguments, *common], self._folder / "output.txt", self._scenario.hide_gpu
        )
        self._stack.callback(self._command.kill)

    def _drive(self) -> str:
        scenario, bench = self._scenario, self._bench
        bench.set_off_at_next_pulse = True
        self._start("run", "--start", "K1+000", "--direction", "increasing", *scenario.arguments)
        run, deadline = None, time.monotonic() + _PATIENCE_S + scenario.duration_s
        while self._going(deadline):
            if run is None and (self._folder / "run" / EVENTS).exists():
                run = Run(self._folder / "run")
            if run and "controller" not in bench.serial:
                self._relay(run)
            if run and bench.set_off_ns:
                elapsed_s = (time.monotonic_ns() - bench.set_off_ns) / 1e9
                self._inject(elapsed_s)
                if not (
                    self._ramp.follow(elapsed_s, run, self._command) if self._ramp else elapsed_s < scenario.duration_s
                ):
                    break
        if self._ramp:
            self._command.interrupt_twice()
        else:
            self._command.type("stop")
        self._wait(run)
        if not bench.set_off_ns or not (self._folder / "run").exists():
            self._failures.append("the run never started")
            return ""
        judge = Judge(scenario, bench, self._folder)
        self._failures += judge.integrity()
        if self._ramp:
            if self._ramp.best_kmh < scenario.expect.min_kmh:
                self._failures.append(f"it didn't reach {scenario.expect.min_kmh:g} km/h")
            return str(self._ramp)
        self._failures += judge.expectations()
        return judge.figures

    def _inject(self, elapsed_s: float) -> None:
        while self._steps and (self._steps[0].at_s or 0) <= elapsed_s:
            try:
                self._steps.pop(0).action()
            except KeyError as error:
                self._failures.append(f"there is no worker {error} to kill")

    def _relay(self, run: Run) -> None:
        """No wire leads from a real controller to emulated cameras, so its reports stand in for its pulses."""
        for _, envelope in run.stream(EVENTS).unread():
            if isinstance(trigger := envelope.record, Trigger):
                self._bench.pulse(Pulse(trigger.time_ns, trigger.count * self._bench.config.wheel.m_per_count, True))

    def _wait(self, run: Run | None = None) -> None:
        deadline = time.monotonic() + _PATIENCE_S + self._scenario.duration_s
        while self._going(deadline):
            if run and "controller" not in self._bench.serial:
                self._relay(run)

    def _going(self, deadline: float) -> bool:
        if self._cancelled.wait(_TICK_S) or time.monotonic() > deadline:
            self._failures.append("the command didn't finish")
            self._command.kill()
        return self._command.status is None
