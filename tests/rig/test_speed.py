import pytest

from rig.config import resolve_config
from rig.speed import HEADROOM, frame_length_m, speed_limits


def test_triggering_by_time_is_safe_only_while_the_frames_overlap(tmp_path):
    config = resolve_config({"trigger": {"mode": "time", "period_s": 0.5}}, tmp_path)
    limit = speed_limits(config, [])[0]
    assert frame_length_m(config, 0) == pytest.approx(0.95, abs=0.06)
    assert limit.cause == "the trigger period"
    assert limit.kmh / 3.6 * 0.5 == pytest.approx(HEADROOM * frame_length_m(config, 0), rel=0.02)
