"""200 seeded kills of a live run: 160 of one process that is replaced, and 40 of the supervisor or of everything."""

import os
import random
import signal
import time
import urllib.request

import numpy as np
import pytest

from rig.run.reader import Run
from sim.gentl.images import read_stamp
from tests.campaigns.faults.night import pause, replayed, verified
from tests.command import descendants, summary, wait_for
from tests.faults import analysed, outcome, whole_frames

STAGES = "sync source-1 source-2 match record-1 record-2 watch detect-1 store locate merge publish log"
KINDS = [*(f"tunnelrig {stage}" for stage in STAGES.split()), "forkserver", "resource_tracker", "tunnelrig console"]


def kill(night, kind):
    def find():
        return [pid for pid, line in descendants(night.process.pid).items() if kind in line]

    if kind == "tunnelrig console":  # it starts when a page first asks
        urllib.request.urlopen(night.output.split("Console: ")[1].split()[0], timeout=60).close()
    # A worker has the server's command line for a moment, and the server is the eldest.
    pids = wait_for(lambda: find() or night.process.poll() is not None)
    assert night.process.poll() is None, night.output
    os.kill(pids[0], signal.SIGKILL)


@pytest.mark.parametrize("seed", range(16))
def test_ten_processes_are_killed_in_turn(night, seed, record_property):
    dice = random.Random(seed)
    night.start()
    night.roll(1)
    for kind in dice.sample(KINDS, 10):
        pause(dice, 0.8)
        kill(night, kind)
    night.roll(3)
    night.stop()
    night.ends(0)
    night.is_intact()
    counts = summary(night.result)
    record_property("frames", counts["frames_expected"])
    record_property("lost", counts["frames_lost"])
    replayed(night.run, night.folder / "again")
    assert outcome(night.folder / "again") == outcome(night.result)


def reach_a_moment(night, dice, seed):
    """One in five is while it starts, and one while it finishes."""
    night.start()
    if seed % 5 == 0:
        wait_for((night.result / "result.sqlite").exists)
    else:
        night.roll(dice.randint(1, 14))
    if seed % 5 == 1:
        night.stop()
    pause(dice, 0.25)


def resume(night, seed):
    stored = analysed(night.result)
    said = replayed(night.run, night.result)
    if seed % 4 == 0:
        replayed(night.run, night.folder / "afresh")
        assert outcome(night.result) == outcome(night.folder / "afresh")
    return stored, said


@pytest.mark.parametrize("seed", range(15))
def test_the_supervisor_is_killed(night, seed):
    reach_a_moment(night, random.Random(f"supervisor {seed}"), seed)
    night.process.kill()
    night.ends(night.process.wait())
    # Its workers flush what they have.
    assert all(night.durable_at(path, end) for path, end in whole_frames(night.run).values())
    stored, said = resume(night, seed)
    assert f"Resuming: {stored} frames" in said or not stored or seed % 5 == 1


@pytest.mark.parametrize("seed", range(25))
def test_the_power_is_cut(night, seed, record_property):
    reach_a_moment(night, random.Random(f"power {seed}"), seed)
    cut_ns = time.monotonic_ns()
    night.cut()
    night.ends(night.process.wait())
    worst_s = longest_at_risk_s(night, cut_ns)
    record_property("at_risk_s", worst_s)
    night.lose_page_cache()
    assert "cut short" in verified(night.run) or seed % 5 == 1
    if seed % 3:
        resume(night, seed)
    else:
        before = whole_frames(night.run)
        night.start("--continue", at="K1+020")
        night.roll(3)
        night.stop()
        night.ends(0)
        counts, after = summary(night.result), whole_frames(night.run)
        assert before.items() < after.items()
        assert f"= {len(after)} frames whole + {counts['frames_lost']} lost while recording\n" in verified(night.run)
        assert "is intact" in verified(night.run)
        assert counts["frames_analysed"] == counts["frames_recorded"] == len(after)
    assert worst_s <= 1


def longest_at_risk_s(night, cut_ns):
    """From a pulse until its frame was synced, or until the cut. So it is the most that a cut at any moment cost."""
    run, safe_ns = Run(night.run), {}
    for (camera, number), (path, end) in whole_frames(night.run).items():
        pulse = read_stamp(run.read(run.find(camera, number), np.empty(256 * 136, np.uint8)))
        safe_ns[camera, pulse] = night.durable_at(path, end)
    served = [(camera, at, each.pulse.time_ns) for camera in (0, 1) for at, each in enumerate(night.bench.served)]
    return max((((safe_ns.get((c, at)) or cut_ns) - fired_ns) / 1e9 for c, at, fired_ns in served), default=0)
