from types import SimpleNamespace

import pytest

from pipeline.graph.messages import Recorded
from pipeline.tally import Tally
from rig.events import Frame, Trigger
from tests.large_result import made_up_manifest


def test_a_replays_chainage_and_pace_follow_the_leading_camera(monkeypatch):
    clock, tally = SimpleNamespace(now_s=0.0), Tally(made_up_manifest())
    monkeypatch.setattr("pipeline.tally.time", SimpleNamespace(monotonic=lambda: clock.now_s))
    counts = tally.manifest.config.wheel.counts
    for clock.now_s, camera, number in [(1, 0, 0), (2, 0, 1), (3, 0, 2), (4, 1, 0), (5, 1, 1)]:
        tally.see(Recorded(Frame(camera, Trigger(number, counts(number), 0), 2, 2), 0))
    assert tally.recorded_count == counts(2)
    assert tally.pace_kmh == pytest.approx(3.6, abs=0.01)
