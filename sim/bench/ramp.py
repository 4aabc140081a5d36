"""Follows a run that speeds up, until recording no longer keeps pace."""

import os
import time
from itertools import pairwise

from rig.run.reader import Run
from sim.bench.command import Command
from sim.bench.scenario import Scenario
from sim.bench.wiring import Bench
from sim.gentl.model import Outcome

_LAG_TRIGGERS = 3  # more than this on their way to the disk is a backlog that the buffers only hide
_BUSY_SHARE = 0.8


class Ramp:
    """Each level stretch of the scenario's speed profile is one step."""

    def __init__(self, scenario: Scenario, bench: Bench) -> None:
        self.best_kmh = 0.0
        self.limit = ""
        self._bench = bench
        self._steps = [b for a, b in pairwise(scenario.speed) if a[1] == b[1] > 0]
        self._cpu_s: dict[str, float] = {}
        self._since_s = time.monotonic()

    def follow(self, elapsed_s: float, run: Run, command: Command) -> bool:
        """False once it is over."""
        if not self._steps or self.limit:
            return False
        if elapsed_s >= self._steps[0][0]:
            self.limit = self._limit(run, command)
            self.best_kmh = self.best_kmh if self.limit else self._steps[0][1]
            del self._steps[0]
        return True

    def __str__(self) -> str:
        rate = self.best_kmh / 3.6 / self._bench.config.trigger.pitch_m * len(self._bench.config.cameras)
        return f"loss-free at {self.best_kmh:g} km/h ({rate:.0f} frames/s); limited by {self.limit or 'the profile'}"

    def _limit(self, run: Run, command: Command) -> str:
        bench = self._bench
        served = bench.served.copy()
        lag = len(served) - min(len(run.frames(camera)) for camera in run.cameras)
        before, self._cpu_s = self._cpu_s, command.cpu_s() | {"the bench itself": time.process_time()}
        since_s, self._since_s = self._since_s, time.monotonic()
        if any(Outcome.TOO_FAST in each.outcomes for each in served):
            return "the cameras' frame rate"
        if served and served[-1].pulse.position_m > (len(served) + 1) * bench.config.trigger.pitch_m:
            return "the sync controller's trigger rate"
        if lag <= _LAG_TRIGGERS and all(set(each.outcomes) <= {Outcome.DELIVERED} for each in served):
            return ""
        used = {
            stage: (cpu_s - before.get(stage, 0)) / (self._since_s - since_s) for stage, cpu_s in self._cpu_s.items()
        }
        # Analysis yields to recording, so it is never what holds recording up.
        recording = {
            stage: used[stage] for stage in used if stage not in ("detect", "store", "locate", "merge", "publish")
        }
        stage = max(recording, key=lambda name: recording[name])
        busy = sum(recording.values()) > _BUSY_SHARE * len(os.sched_getaffinity(0))
        cause = "" if busy else ", waiting for the disk or for a core"
        return f"the {stage} stage, using {recording[stage]:.1f} cores{cause}"
