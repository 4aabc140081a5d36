import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

from rig.cameras.stream import MONO8, copy_rows
from rig.events import Alarm
from sim.gentl.bench import CameraBench
from sim.gentl.model import BenchCamera, Outcome
from tests.rig.cameras.harness import HEIGHT, WIDTH, Driven, armed, needs_compiler, noise, settings_for, small

pytestmark = needs_compiler


@pytest.mark.parametrize("row_padding", [0, 1, 24])
def test_frames_are_bit_for_bit_as_served_whatever_the_row_padding(tmp_path: Path, row_padding: int) -> None:
    with armed(tmp_path, small(row_padding=row_padding), buffers=2) as rig:
        for seed in range(6):
            rig.bench.pulse(time.monotonic_ns(), [noise(seed)])
            exposure = rig.exposure()
            assert (exposure.width, exposure.height, exposure.fault) == (WIDTH, HEIGHT, "")
            assert np.array_equal(rig.pixels, noise(seed))


def test_a_full_size_frame_is_bit_for_bit_as_served(tmp_path: Path) -> None:
    with CameraBench(tmp_path, [BenchCamera("A1")]) as bench, closing(Driven(settings_for(bench))) as driven:
        image = bench.load(np.random.default_rng(0).integers(0, 256, (2168, 4096), np.uint8))
        driven.camera.open()
        bench.pulse(time.monotonic_ns(), [image], stamp=2**63 + 5)
        driven.exposure()
        assert driven.stamp == 2**63 + 5
        assert np.array_equal(driven.pixels, bench.served(image, 2**63 + 5))


def test_a_smaller_image_comes_from_the_middle_of_the_sensor(tmp_path: Path) -> None:
    with armed(tmp_path, small(size_step=4), width=32, height=16) as rig:
        rig.bench.pulse(time.monotonic_ns(), [rig.image])
        rig.exposure()
        assert np.array_equal(rig.pixels, noise()[16:32, 16:48])


def test_only_the_start_of_a_longer_array_is_written_and_a_shorter_one_is_refused(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        rig.pulse()
        with pytest.raises(ValueError, match="doesn't fit"):
            rig.camera.fetch(rig.into[:-1], 0)
        longer = np.full(rig.into.size + 9, 7, np.uint8)
        assert rig.camera.fetch(longer, 0) is not None
        assert np.array_equal(longer[:-9], rig.bench.served(rig.image, 0).ravel())
        assert (longer[-9:] == 7).all()


def test_an_incomplete_frame_is_a_fault_with_its_own_time_and_shifts_nothing(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        rig.shoot()
        rig.bench.truncate_frame(0)
        spoilt = rig.shoot()
        assert (spoilt.fault, spoilt.counter) == ("incomplete frame", None)
        assert abs(spoilt.time_ns - rig.pulses_ns[1]) <= spoilt.slack_ns < 20e6
        assert (rig.shoot().counter, rig.stamp) == (2, 2)


def test_a_timeout_of_zero_returns_at_once_and_still_gives_a_waiting_frame(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        assert rig.fetch(0) is None
        rig.pulse()
        assert rig.fetch(0) is not None


def test_a_burst_is_kept_whole_and_in_order(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        assert {rig.pulse() for _ in range(16)} == {Outcome.DELIVERED}
        assert [(rig.exposure().counter, rig.stamp) for _ in range(16)] == [(n, n) for n in range(16)]


def test_an_underrun_is_counted_and_raises_an_alarm_that_clears(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("rig.cameras.genicam.UNDERRUN_CLEARS_S", 0.05)
    with armed(tmp_path, buffers=2) as rig:
        assert [rig.pulse() for _ in range(5)].count(Outcome.UNDERRUN) == 3
        alarms = [event for event in (rig.next(object) for _ in range(4)) if isinstance(event, Alarm)]
        assert [(a.kind, a.active) for a in alarms] == [("camera_underrun", True), ("camera_underrun", False)]
        assert rig.camera.underruns == 3
        assert rig.shoot().counter == 5


def test_other_threads_run_while_fetch_waits(tmp_path: Path) -> None:
    """With no forced switches, the pulse can be sent only if the wait gives up the GIL by itself."""
    interval_s = sys.getswitchinterval()
    with armed(tmp_path) as rig:
        pulser = threading.Timer(0.05, rig.pulse)
        sys.setswitchinterval(1000)
        try:
            pulser.start()
            assert rig.exposure().counter == 0
        finally:
            sys.setswitchinterval(interval_s)
            pulser.join()


@pytest.mark.parametrize(
    ("oddity", "fault"),
    [
        ({"width": 5}, "frame of 5 × 3, not 4 × 3"),
        ({"delivered_image_height": 2}, "frame of 4 × 2, not 4 × 3"),
        ({"pixel_format": 0x010C0047}, "frame not in Mono8"),
        ({"size_filled": 11}, "incomplete frame"),
        ({"raw_buffer": b""}, "incomplete frame"),
        ({"padding_x": 1}, "incomplete frame"),
        ({"image_offset": 1}, "incomplete frame"),
    ],
)
def test_a_buffer_that_contradicts_the_settings_is_never_copied(oddity: dict[str, Any], fault: str) -> None:
    sound = {"width": 4, "height": 3, "delivered_image_height": 3, "padding_x": 0, "image_offset": 0}
    sound |= {"pixel_format": MONO8, "size_filled": 12}
    buffer = SimpleNamespace(**sound | {"raw_buffer": b"\1" * 12, "is_complete": lambda: True} | oddity)
    into = np.zeros(12, np.uint8)
    assert copy_rows(buffer, into, 4, 3) == fault
    assert not into.any()
