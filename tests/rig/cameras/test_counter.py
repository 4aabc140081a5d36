from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from rig.cameras.counter import PulseCounter
from rig.cameras.stream import FrameStream
from sim.gentl.bench import CameraBench
from tests.rig.cameras.harness import OneCamera, armed, needs_compiler, small


@needs_compiler
@pytest.mark.parametrize("bits", [4, 8, 16, 32, 63])
def test_the_counter_starts_at_zero_and_never_wraps_nor_follows_frame_ids(tmp_path: Path, bits: int) -> None:
    with armed(tmp_path, small(counter_bits=bits, counter_start=2**bits - 5, frame_id_start=65530)) as rig:
        assert [rig.shoot().counter for _ in range(40)] == list(range(40))


@needs_compiler
@pytest.mark.parametrize("fault", ["miss_pulse", "lose_frame"])
def test_pulses_with_no_frame_are_counted_even_the_first(tmp_path: Path, fault: str) -> None:
    with armed(tmp_path, small(counter_start=1234)) as rig:
        for expected in (1, 3):
            getattr(rig.bench, fault)(0)
            rig.pulse()
            assert rig.shoot().counter == rig.stamp == expected


@needs_compiler
def test_arming_again_counts_from_zero_though_the_camera_kept_its_count(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        rig.shoot()
        rig.close()
        rig.pulse()
        rig.camera.open()
        assert rig.shoot().counter == 0


@needs_compiler
@pytest.mark.parametrize(
    ("abilities", "keys"),
    [
        ({"counter": False}, {}),
        ({}, {"counter": "off"}),
        ({}, {"nodes": [["CounterEventSource", "Line1"]]}),
        ({}, {"skip_nodes": ["CounterValue"]}),
    ],
)
def test_without_a_counter_of_the_trigger_line_there_is_none(
    tmp_path: Path, abilities: dict[str, Any], keys: dict[str, Any]
) -> None:
    with armed(tmp_path, small(**abilities), **keys) as rig:
        assert rig.shoot().counter is None
        assert rig.camera.report and not rig.camera.report.has_counter


@needs_compiler
def test_a_pulse_during_the_first_arming_leaves_no_counter_until_a_reconnect(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    start = FrameStream.start

    def pulse_then_start(stream: FrameStream) -> None:
        rig.pulse()
        start(stream)

    monkeypatch.setattr(FrameStream, "start", pulse_then_start)
    with CameraBench(tmp_path, [small()]) as bench, closing(OneCamera(bench)) as rig:
        rig.camera.open()
        assert rig.shoot().counter is None
        rig.power_cycle()
        assert [rig.shoot().counter for _ in range(2)] == [1, 2]


@pytest.mark.parametrize(
    ("at_arming", "modulus", "values", "pulses"),
    [
        pytest.param(65533, 2**63, [65534, 65535, 1], [0, 1, 3], id="narrower than it declares"),
        pytest.param(2**31 - 2, 2**32, [2**31 - 1, -(2**31)], [0, 1], id="signed"),
        pytest.param(0, 2**32, [1, 100_000], [0, 99_999], id="a long gap"),
        pytest.param(999, 2**32, [1000, 1, 2], [0, None, None], id="reset"),
        pytest.param(7, 2**32, [8, 8, 9], [0, None, None], id="stuck"),
        pytest.param(7, 2**32, [7, 8], [None, None], id="lagging unannounced"),
    ],
)
def test_an_odd_counter_is_unwrapped_or_given_up(
    at_arming: int, modulus: int, values: list[int], pulses: list[int | None]
) -> None:
    counter = PulseCounter(at_arming, modulus)
    assert [counter.unwrap(value) for value in values] == pulses


def test_a_counter_that_lags_its_frame_also_starts_at_zero() -> None:
    counter = PulseCounter(0, 256, lags=True)
    assert [counter.unwrap(value) for value in (0, 1, 255, 0)] == [0, 1, 255, 256]
