"""One pass of the graph: live, simulated or replayed."""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from models.presets import load_preset
from pipeline.errors import describe
from pipeline.graph.messages import Message
from pipeline.graph.plan import Context, Plan
from pipeline.graph.post import start_fork_server
from pipeline.graph.ring import allocated_ring
from pipeline.graph.supervisor import Supervisor
from pipeline.machine import cores
from pipeline.register.files import write_all
from pipeline.register.result import Result, Summary
from pipeline.tally import Tally
from pipeline.track.records import Corrections
from pipeline.track.settling import settle
from rig.events import Alarm
from rig.run.manifest import Manifest, create_run

_MOST_DETECTORS = 16
_FINDINGS_SHOWN = 10


class Job:
    """Entering it makes the run and the result, as the plan asks. If no trigger follows, they are removed.

    `correct` gives the result's manifest anew, from the one that it has so far.
    """

    def __init__(self, plan: Plan, manifest: Manifest, correct: Callable[[Manifest], Manifest] | None = None) -> None:
        self.plan = plan
        self.tally = Tally(manifest)
        self.watchers: list[Callable[[Message], None]] = [self.tally.see]
        self._manifest = manifest
        self._correct = correct
        self._corrections: Corrections | None = None
        self._result: Result | None = None
        self._model = ""

    def __enter__(self) -> "Job":
        plan, config = self.plan, self._manifest.config
        stages = [f"pipeline.stages.{node.name}" for node in plan.nodes]
        start_fork_server([*stages, plan.devices.factory.partition(":")[0]])
        detectors = plan.analysis.workers or min(cores(), _MOST_DETECTORS)
        # Flat out, a camera needs a frame in hand for its share of the detectors, and one being fetched.
        slots = config.recording.buffer_frames if plan.live else 2 + 2 * detectors // len(config.cameras)
        with ExitStack() as stack:
            ring = stack.enter_context(allocated_ring(config, slots))
            if plan.result:
                self._model = load_preset(plan.analysis.model).name
            if plan.records:
                create_run(Path(plan.run), self._manifest)
                stack.callback(self._remove_if_unused, Path(plan.run))
            if plan.result:
                folder = Path(plan.result)
                if not folder.exists():
                    stack.callback(self._remove_if_unused, folder)
                self._result = stack.enter_context(closing(Result.for_run(folder, Path(plan.run), self._manifest)))
                if self._correct:
                    held = self._result.corrections()
                    self._corrections = replace(held, manifest=self._correct(held.manifest))
            self.supervisor = Supervisor(Context(plan, self._manifest, ring), detectors, self._watch)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, triggers: int | None) -> Summary:
        """`triggers` is how many there should be, where that is known."""
        self.supervisor.run(self._clear_result)
        summary = self.tally.summary(self._model)
        if triggers is not None and self.tally.triggers < triggers:
            summary.problems.append(f"Stopped after {self.tally.triggers} of {triggers} triggers.")
        if self._result:
            summary = self._finish(self._result, summary)
            write_all(self._result)
        return summary

    def _finish(self, result: Result, summary: Summary) -> Summary:
        began_s, tally = time.monotonic(), self.tally
        result.keep_merged(result.for_merging(result.corrections().manifest))
        try:
            summary = settle(result, summary)
        except Exception as error:  # The night's register matters more than its correction.
            summary.problems.append(f"The track couldn't be fitted, so rows are placed by the wheel: {describe(error)}")
        if tally.analysed:
            taken_s = tally.analysed / tally.frames_per_s + time.monotonic() - began_s
            summary = replace(summary, frames_per_s=round(tally.analysed / taken_s, 1))
        result.summarise(summary)
        tally.rows = result.names()
        said = [finding.text for finding in summary.track.findings]
        if more := said[_FINDINGS_SHOWN:]:
            said[_FINDINGS_SHOWN:] = [f"{len(more)} more findings about the track are in summary.json."]
        tally.notices.extend(Alarm("track", "", text, time.monotonic_ns()) for text in said)
        return summary

    def _clear_result(self) -> None:
        if self._result:
            self._result.clear(self._corrections)
            write_all(self._result)

    def _watch(self, message: Message) -> None:
        for watcher in self.watchers:
            watcher(message)

    def _remove_if_unused(self, folder: Path) -> None:
        """So that the crew can mend the fault and give the same command again."""
        if not hasattr(self, "supervisor") or not self.supervisor.started:
            shutil.rmtree(folder, ignore_errors=True)
