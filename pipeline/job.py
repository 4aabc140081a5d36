"""One pass of the graph: live, simulated or replayed."""

import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from calibration.errors import InputError
from pipeline.earlier import Earlier
from pipeline.graph.forking import start_fork_server
from pipeline.graph.messages import Message, Recorded, Reused
from pipeline.graph.plan import Context, Plan
from pipeline.graph.ring import Ring, allocated_ring
from pipeline.graph.supervisor import Supervisor
from pipeline.machine import collect_seldom, cores
from pipeline.method import Method
from pipeline.register.analysis import Analysis
from pipeline.register.files import write_all
from pipeline.register.summary import Summary
from pipeline.tally import Tally
from pipeline.track.records import Corrections
from rig.events import Alarm, Loss, Motion
from rig.run.locks import held
from rig.run.manifest import Manifest, create_run
from rig.run.reader import Run
from rig.run.writer import sync_folders

_MOST_DETECTORS = 16
_FINDINGS_SHOWN = 10


class Job:
    """Entering it makes the run and the result, as the plan asks. If no trigger follows, they are removed.

    `correct` gives the result's manifest anew, from the one that it has so far. `recorded` is the run so far, for a
    replay or a further leg. The result came with `inherited` frames analysed, of which `reused` have been passed.
    """

    def __init__(
        self,
        plan: Plan,
        manifest: Manifest,
        correct: Callable[[Manifest], Manifest] | None = None,
        recorded: Run | None = None,
    ) -> None:
        self.plan = plan
        self.tally = Tally(manifest)
        self.watchers: list[Callable[[Message], None]] = [self._count]
        self.inherited = self.reused = 0
        self.ring: Ring | None = None
        self._manifest = manifest
        self._correct = correct
        self._recorded = recorded
        self._corrections: Corrections | None = None
        self._result: Analysis | None = None
        self._method: Method | None = None
        self._earlier: Earlier | None = None
        self._resumes = False

    def __enter__(self) -> Job:
        plan, config = self.plan, self._manifest.config
        start_fork_server(plan.devices.factory, [node.name for node in plan.nodes])
        collect_seldom()
        detectors = plan.analysis.workers or min(cores(), _MOST_DETECTORS)
        # Flat out, a camera needs a frame in hand for its share of the detectors, and one being fetched.
        slots = config.recording.buffer_frames if plan.live else 2 + 2 * detectors // len(config.cameras)
        with ExitStack() as stack:
            ring = stack.enter_context(allocated_ring(config, slots))
            if plan.result:
                self._method = Method.of(plan.analysis).here()
            if plan.records and not self._recorded:
                create_run(Path(plan.run), self._manifest)
                stack.callback(self._remove_if_unused, Path(plan.run))
                stack.enter_context(held(Path(plan.run)))
                sync_folders(Path(plan.run))
            if plan.result:
                self._open_result(Path(plan.result), stack)
            if self._recorded:
                self._take_over(self._recorded)
            analysed = list(map(bytes, self._earlier.analysed)) if self._earlier and not plan.records else []
            self.supervisor = Supervisor(Context(plan, self._manifest, ring, analysed), detectors, self._watch)
            self.ring = Ring(ring)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.ring = None
        self._stack.close()

    def run(self, triggers: int | None) -> Summary:
        """`triggers` is how many there should be, where that is known."""
        self.supervisor.run(self._begin)
        summary = self.tally.summary(self._method.model_name if self._method else "")
        if triggers is not None and self.tally.triggers < triggers:
            summary.problems.append(f"Stopped after {self.tally.triggers} of {triggers} triggers.")
        if self._result:
            summary = self._finish(self._result, summary)
            write_all(self._result)
        return summary

    def _open_result(self, folder: Path, stack: ExitStack) -> None:
        is_new = not folder.exists()
        if is_new:
            stack.callback(self._remove_if_unused, folder)
        else:
            stack.enter_context(held(folder))
        try:
            self._result = stack.enter_context(closing(Analysis.for_run(folder, Path(self.plan.run), self._manifest)))
        except InputError as error:
            if not (self.plan.records and self._recorded):
                raise
            raise InputError(f"{error} Or, to go on with the run, add --record-only.") from error
        if is_new:
            stack.enter_context(held(folder))
        if self._correct:
            kept = self._result.corrections()
            self._corrections = replace(kept, manifest=self._correct(kept.manifest))

    def _take_over(self, run: Run) -> None:
        """A further leg adds to any result that was made in the same way, and a replay only to an unfinished one."""
        if (result := self._result) and self._method and result.is_by(self._method.name):
            self._resumes = self.plan.records or not result.is_finished(len(run.triggers()) * len(run.cameras))
        if self._resumes or self.plan.records:
            self._earlier = Earlier(run, result if self._resumes else None)
        if result and self._earlier and self._resumes:
            self.tally.backends, self.inherited = result.backends(), self._earlier.frames_analysed

    def _begin(self) -> None:
        result, earlier = self._result, self._earlier
        if earlier and self.plan.records:
            self._recount(earlier)
        if result and self._method:
            if earlier and self._resumes:
                result.resume(earlier.stale, self._corrections)
                earlier.stale.clear()
            else:
                result.begin(self._method.name, self._corrections)
            write_all(result)

    def _recount(self, earlier: Earlier) -> None:
        """Opens the account with the legs before this one, and gives analysis the frames that it still owes."""
        for trigger in earlier.triggers[-1:]:
            self._count(trigger)
        for message in earlier.account():
            if isinstance(message, Recorded):
                self.supervisor.route(message)
            else:
                self._count(message)
        self._count(Motion(self.plan.leg.count, time.monotonic_ns()))

    def _finish(self, result: Analysis, summary: Summary) -> Summary:
        tally, stale = self.tally, self._earlier.stale if self._earlier else []
        fresh = tally.analysed - self.reused
        graph_s = tally.analysed / tally.frames_per_s if fresh else 0
        if stale:
            result.resume(stale)
        summary = result.finish(summary, not stale, lambda more_s: fresh / (graph_s + more_s))
        tally.row_count = result.row_count()
        said = [finding.text for finding in summary.track.findings]
        if more := said[_FINDINGS_SHOWN:]:
            said[_FINDINGS_SHOWN:] = [f"{len(more)} more findings about the track are in summary.json."]
        tally.notices.extend(Alarm("track", "", text, time.monotonic_ns()) for text in said)
        return summary

    def _count(self, message: Message) -> None:
        if isinstance(message, Reused):
            self.tally.see(Recorded(message.frame, 0))
            self.tally.analysed += 1
            self.reused += 1
            return
        if isinstance(message, Loss) and self._earlier:
            self._earlier.forget(message)
        self.tally.see(message)

    def _watch(self, message: Message) -> None:
        for watcher in self.watchers:
            watcher(message)

    def _remove_if_unused(self, folder: Path) -> None:
        """So that the crew can mend the fault and give the same command again."""
        if not hasattr(self, "supervisor") or not self.supervisor.started:
            shutil.rmtree(folder, ignore_errors=True)
