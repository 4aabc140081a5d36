import os
import signal
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rig.events import Alarm, Exposure
from sim.gentl.bench import CameraBench
from sim.gentl.model import BenchCamera
from tests.rig.cameras.harness import Driven, OneCamera, armed, needs_compiler, noise, settings_for, small

pytestmark = needs_compiler


def test_an_unplugged_camera_gives_its_last_frames_then_one_alarm_and_comes_back(tmp_path: Path) -> None:
    with armed(tmp_path, small(counter_start=500), name="crown", gain_db=6) as rig:
        report = rig.camera.report
        rig.pulse()
        rig.pulse()
        rig.bench.unplug(0)
        assert [rig.exposure().counter for _ in range(2)] == [0, 1]
        lost = rig.next(Alarm)
        assert (lost.kind, lost.device, lost.active) == ("camera_lost", "crown", True)
        assert "crown" in lost.text and "cable" in lost.text
        assert rig.fetch(0.6) is None
        rig.bench.replug(0)
        back = rig.next(Alarm)
        assert (back.kind, back.device, back.active) == ("camera_lost", "crown", False)
        assert rig.camera.report == report and rig.camera.report is not report
        exposure = rig.shoot()
        assert (exposure.connection, exposure.counter, rig.stamp) == (1, 0, 2)


def test_a_power_dip_between_two_checks_is_noticed(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        rig.bench.unplug(0)
        rig.bench.replug(0)
        assert [rig.next(Alarm).active for _ in range(2)] == [True, False]
        assert rig.shoot().connection == 1


def test_closing_an_unplugged_camera_frees_it_and_leaks_no_files(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        files = len(list(Path("/proc/self/fd").iterdir()))
        for _ in range(3):
            rig.bench.unplug(0)
            rig.close()
            rig.bench.replug(0)
            rig.camera.open()
        assert len(list(Path("/proc/self/fd").iterdir())) <= files
        assert rig.shoot().counter == 0


def test_an_unplugged_camera_keeps_no_buffer(tmp_path: Path) -> None:
    image = np.zeros((1000, 4000), np.uint8)
    with (
        CameraBench(tmp_path, [BenchCamera("A1", 4000, 1000)]) as bench,
        closing(Driven(settings_for(bench, buffers=2))) as driven,
    ):
        tracemalloc.start()
        try:
            driven.camera.open()
            bench.pulse(time.monotonic_ns(), [image])
            driven.exposure()
            bench.unplug(0)
            assert driven.next(Alarm).active
            assert tracemalloc.get_traced_memory()[0] < image.size
        finally:
            tracemalloc.stop()


def test_a_reconnect_leaves_another_camera_of_the_same_process_recording(tmp_path: Path) -> None:
    with (
        CameraBench(tmp_path, [small("A1"), small("B2")]) as bench,
        closing(Driven(settings_for(bench, 0))) as steady,
        closing(Driven(settings_for(bench, 1))) as flaky,
    ):
        steady.camera.open()
        flaky.camera.open()
        bench.unplug(1)
        assert flaky.next(Alarm).active
        bench.pulse(time.monotonic_ns(), [noise(), noise()])
        bench.replug(1)
        assert not flaky.next(Alarm).active
        bench.pulse(time.monotonic_ns(), [noise(), noise()])
        assert [(e.connection, e.counter) for e in (steady.exposure(), steady.exposure())] == [(0, 0), (0, 1)]
        assert flaky.exposure().connection == 1


@pytest.mark.parametrize("plugged", [True, False])
def test_a_successor_takes_the_next_connection_and_waits_for_its_camera(tmp_path: Path, plugged: bool) -> None:
    with CameraBench(tmp_path, [small()]) as bench, closing(OneCamera(bench)) as rig:
        if not plugged:
            bench.unplug(0)
        rig.camera.open(after=Exposure(64, 48, time_ns=1, connection=4))
        if not plugged:
            assert rig.next(Alarm).active
            bench.replug(0)
        assert not rig.next(Alarm).active
        assert rig.shoot().connection == 5


@pytest.mark.parametrize("disposition", [signal.SIG_IGN, signal.default_int_handler])
def test_our_sigint_disposition_survives_opening_and_reconnecting(tmp_path: Path, disposition: signal.Handlers) -> None:
    before = signal.signal(signal.SIGINT, disposition)
    try:
        with armed(tmp_path) as rig:
            assert signal.getsignal(signal.SIGINT) == disposition
            rig.power_cycle()
            assert signal.getsignal(signal.SIGINT) == disposition
            assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())
            if disposition == signal.SIG_IGN:
                os.kill(os.getpid(), signal.SIGINT)
            assert rig.shoot().counter == 0
    finally:
        signal.signal(signal.SIGINT, before)
