"""Compares the run that was recorded with what the bench served, and with what the scenario expects."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rig.events import Alarm, Frame
from rig.run.reader import Run
from rig.run.verify import verify
from sim.bench.scenario import Scenario
from sim.bench.wiring import Bench
from sim.gentl.images import read_stamp
from sim.gentl.model import Outcome

_TIME_MARGIN_NS = 1_000_000
_COUNT_MARGIN = 2
_POWER_CUT_S = 1.0


class Judge:
    """Whatever the scenario expects, each frame must be the very one served for its trigger, and the account
    must balance."""

    def __init__(self, scenario: Scenario, bench: Bench, out: Path) -> None:
        self._scenario = scenario
        self._bench = bench
        self._out = out
        self._run = Run(out / "run")
        self._verdict = verify(self._run)
        self._kinds = {fault.kind for fault in scenario.faults}

    @property
    def figures(self) -> str:
        verdict = self._verdict
        lost = sum(gap.frames for gap in verdict.gaps)
        uncertain = f", {verdict.frames_uncertain} uncertain" if verdict.frames_uncertain else ""
        return f"{verdict.triggers} triggers, {verdict.frames_whole} frames, {lost} lost{uncertain}"

    def integrity(self) -> Iterator[str]:
        if wrong := [problem for camera in range(len(self._bench.emulated)) for problem in self._frames(camera)]:
            yield f"{len(wrong)} frames are wrong; the first: {wrong[0]}"
        yield from self._power_cut() if "power_cut" in self._kinds else self._account()

    def expectations(self) -> Iterator[str]:
        expect, verdict = self._scenario.expect, self._verdict
        if not expect.triggers[0] <= verdict.triggers <= expect.triggers[1]:
            yield f"{verdict.triggers} triggers, where {expect.triggers[0]} to {expect.triggers[1]} were expected"
        if verdict.frames_uncertain > expect.uncertain:
            yield f"{verdict.frames_uncertain} matches are uncertain"
        for word, gaps, ranges in (("lost", verdict.gaps, expect.lost), ("poor", verdict.poorly_imaged, expect.poor)):
            counts: Counter[str] = Counter()
            for gap in gaps:
                counts[gap.camera] += gap.frames
            for name in sorted(counts.keys() | ranges.keys() - {"any"}):
                least, most = ranges.get(name, ranges.get("any", (0, 0)))
                if not least <= counts[name] <= most:
                    yield f"{name} has {counts[name]} {word} frames, where {least} to {most} were expected"
        alarms = [event for event in self._run.log.notes if isinstance(event, Alarm)]
        for patterns, active, verb in ((expect.alarms, True, "raised"), (expect.cleared, False, "cleared")):
            for pattern in patterns:
                if not any(_matches(alarm, pattern) and alarm.active == active for alarm in alarms):
                    yield f"the alarm {pattern} was never {verb}"
        for alarm in alarms:
            if alarm.active and not any(_matches(alarm, each) for each in expect.alarms + expect.may_alarm):
                yield f"unexpected alarm {alarm.kind} {alarm.device}: {alarm.text}"

    def _frames(self, emulated: int) -> Iterator[str]:
        bench, camera = self._bench, self._bench.emulated[emulated]
        settings = bench.config.cameras[camera]
        buffer = np.empty(settings.width * settings.height, np.uint8)
        for number, stored in self._run.frames(camera).items():
            image, name = self._run.read(stored, buffer), f"{settings.name} at trigger {number}"
            if image is None or bench.config.recording.codec == "jpeg":
                continue
            stamp = read_stamp(image)
            if stamp >= len(bench.served):
                yield f"{name} belongs to no pulse"
            elif not np.array_equal(image, bench.cameras.served(bench.served[stamp].images[emulated], stamp)):
                yield f"{name} isn't the image that was served"
            elif problem := self._misplaced(stored.frame, stamp):
                yield f"{name} {problem}"

    def _misplaced(self, frame: Frame, stamp: int) -> str | None:
        bench, trigger, pulse = self._bench, frame.trigger, self._bench.served[stamp].pulse
        # After a reset the controller may not know of every pulse, and then only time identifies one.
        numbered = len(bench.served) == self._verdict.triggers
        late_ns = abs(trigger.time_ns - pulse.time_ns) - trigger.slack_ns
        if (numbered and stamp != trigger.number) or late_ns > _TIME_MARGIN_NS:
            return f"is from pulse {stamp}"
        if "controller" in bench.serial and not self._kinds & {"dead_wheel", "slip"}:
            off = abs(trigger.count - bench.config.wheel.counts(pulse.position_m))
            if off > trigger.count_slack + _COUNT_MARGIN:
                return f"is placed {off * bench.config.wheel.m_per_count * 1000:.0f} mm from where it was taken"
        return None

    def _account(self) -> Iterator[str]:
        yield from self._verdict.damage
        served = self._bench.served
        if len(served) == self._verdict.triggers and "kill" not in self._kinds:
            for emulated, camera in enumerate(self._bench.emulated):
                sent = {number for number, each in enumerate(served) if each.outcomes[emulated] is Outcome.DELIVERED}
                if dropped := sent - self._run.frames(camera).keys():
                    yield f"{len(dropped)} frames reached the host and weren't recorded, from trigger {min(dropped)}"
        if "--record-only" in self._scenario.arguments:
            return
        summary = json.loads((self._out / "result" / "summary.json").read_bytes())
        whole = self._verdict.frames_whole
        if summary["frames_recorded"] != whole or summary["frames_expected"] != whole + summary["frames_lost"]:
            yield "summary.json's account isn't the run's"
        if summary["frames_analysed"] != whole and not any("Analysis" in each for each in summary["problems"]):
            yield f"{summary['frames_analysed']} of {whole} frames were analysed"

    def _power_cut(self) -> Iterator[str]:
        bench = self._bench
        cut_s = min(fault.at_s or 0 for fault in self._scenario.faults if fault.kind == "power_cut")
        safe = sum(each.pulse.time_ns < (bench.set_off_ns or 0) + (cut_s - _POWER_CUT_S) * 1e9 for each in bench.served)
        if any(not set(range(safe)) <= self._run.frames(camera).keys() for camera in bench.emulated):
            yield f"frames from more than {_POWER_CUT_S:g} s before the cut are missing"
        if not any("cut short" in damage for damage in self._verdict.damage):
            yield "verify doesn't say that the run was cut short"


def _matches(alarm: Alarm, pattern: str) -> bool:
    return pattern in (alarm.kind, f"{alarm.kind} {alarm.device}")
