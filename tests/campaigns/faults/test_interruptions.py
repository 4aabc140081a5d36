"""An analysis is interrupted again and again, and must end as one that never was."""

import os
import random
import signal
import time

import pytest

from tests.campaigns.faults.night import MODEL, pause, replayed
from tests.command import start, summary, wait_for, worker
from tests.faults import analysed, outcome, whole_frames


def interrupt(pid, numbers):
    for number in numbers:
        os.killpg(pid, number)
        time.sleep(0.5)


@pytest.mark.parametrize("seed", range(2))
def test_a_live_analysis_is_abandoned_and_then_its_replays_are(night, seed):
    dice = random.Random(seed)
    night.start()
    wait_for(lambda: analysed(night.result) >= 4)
    os.kill(worker(night.process, "detect-1"), signal.SIGSTOP)
    night.roll(40)
    interrupt(night.process.pid, [signal.SIGINT] * 2)
    night.ends(1)
    assert "Analysis has stopped" in summary(night.result)["problems"][0]
    for numbers in dice.sample([[signal.SIGKILL], [signal.SIGINT], [signal.SIGTERM]], 3):
        stored = analysed(night.result)
        with start("replay", night.run, "--out", night.result, "--speed", 6, *MODEL) as process:
            wait_for(lambda stored=stored: analysed(night.result) > stored)
            pause(dice, 0.3)
            interrupt(process.pid, numbers)
            assert f"Resuming: {stored} frames" in process.stdout.read()
    stored = analysed(night.result)
    assert stored < len(whole_frames(night.run))
    assert f"({stored} of them earlier)" in replayed(night.run, night.result)
    replayed(night.run, night.folder / "afresh")
    assert outcome(night.result) == outcome(night.folder / "afresh")
