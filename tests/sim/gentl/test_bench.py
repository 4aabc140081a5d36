import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pytest

from rig.cameras.producer import loaded_producer, opened_camera
from rig.errors import DeviceError
from sim.gentl.bench import CameraBench
from sim.gentl.model import Outcome
from tests.rig.cameras.harness import PATIENCE_S, OneCamera, armed, needs_compiler, noise, small

pytestmark = needs_compiler

TRIGGERED = {"PixelFormat": "Mono8", "TriggerMode": "On", "TriggerSource": "Line0"}
COUNTED = {"CounterEventSource": "Line0", "ChunkModeActive": True, "ChunkEnable": True}
HOST = """
import sys, msgspec
from rig.cameras.genicam import CameraSettings, GenicamCamera
camera = GenicamCamera(msgspec.json.decode(sys.argv[1], type=CameraSettings))
camera.open()
print("armed", flush=True)
sys.stdin.read()
"""


@contextmanager
def plain_harvesters(bench: CameraBench, nodes: dict[str, Any]) -> Iterator[Any]:
    with loaded_producer(bench.producer) as harvester, opened_camera(harvester, "A1") as acquirer:
        for name, value in nodes.items():
            acquirer.remote_device.node_map.get_node(name).value = value
        acquirer.start()
        yield acquirer


def pulse(bench: CameraBench) -> Outcome:
    return bench.pulse(time.monotonic_ns(), [noise()])[0]


def test_each_fault_marks_the_frame_ids_and_the_counter_as_on_a_real_camera(tmp_path: Path) -> None:
    with (
        CameraBench(tmp_path, [small(frame_id_start=65534, counter_start=10)]) as bench,
        plain_harvesters(bench, TRIGGERED | COUNTED) as acquirer,
    ):

        def id_and_counter() -> tuple[int, int]:
            assert pulse(bench) == Outcome.DELIVERED
            with acquirer.fetch(timeout=PATIENCE_S) as buffer:
                assert np.array_equal(buffer.payload.components[0].data, noise().ravel())
                return buffer.module.frame_id, acquirer.remote_device.node_map.ChunkCounterValue.value

        assert id_and_counter() == (65534, 11)
        for fault, outcome, after in [
            (bench.miss_pulse, Outcome.MISSED, (65535, 13)),
            (bench.hide_pulse, Outcome.UNSEEN, (1, 14)),
            (bench.lose_frame, Outcome.LOST, (3, 16)),
        ]:
            fault(0)
            assert pulse(bench) == outcome
            assert id_and_counter() == after


@pytest.mark.parametrize("left_out", TRIGGERED)
def test_there_is_no_frame_unless_the_trigger_is_configured(tmp_path: Path, left_out: str) -> None:
    nodes = {name: value for name, value in TRIGGERED.items() if name != left_out}
    with CameraBench(tmp_path, [small()]) as bench, plain_harvesters(bench, nodes):
        assert (pulse(bench), bench.armed(0), bench.waiting(0)) == (Outcome.NOT_ARMED, False, 0)


def test_a_pulse_from_before_the_arming_gives_no_frame_though_it_is_reported_after(tmp_path: Path) -> None:
    before_ns = time.monotonic_ns()
    with armed(tmp_path) as rig:
        assert rig.pulse(before_ns) == Outcome.NOT_ARMED
        assert rig.shoot().counter == 0


def test_pulses_faster_than_the_frame_rate_are_counted_but_not_exposed(tmp_path: Path) -> None:
    with armed(tmp_path, small(max_rate_hz=100)) as rig:
        start_ns = time.monotonic_ns()
        outcomes = [rig.pulse(start_ns + ms * 10**6) for ms in (0, 9, 10)]
        assert outcomes == [Outcome.DELIVERED, Outcome.TOO_FAST, Outcome.DELIVERED]
        assert [rig.exposure().counter for _ in range(2)] == [0, 2]


def test_a_frame_is_held_back_for_the_latency(tmp_path: Path) -> None:
    with armed(tmp_path, small(latency_ms=50)) as rig:
        rig.shoot()
        assert time.monotonic_ns() - rig.pulses_ns[0] >= 50 * 10**6


def test_a_spurious_pulse_is_exposed_and_counted(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        assert rig.bench.spurious_pulse(0, time.monotonic_ns(), rig.image, stamp=99) == Outcome.DELIVERED
        assert (rig.exposure().counter, rig.stamp) == (0, 99)
        assert (rig.shoot().counter, rig.stamp) == (1, 0)


def test_fresh_images_outlast_a_slow_host_and_reuse_their_room(tmp_path: Path) -> None:
    with armed(tmp_path, buffers=4, counter="off") as rig:
        for first in range(0, 60, 4):
            for seed in range(first, first + 4):
                rig.bench.lose_frame(0)
                pulse(rig.bench)
                rig.bench.pulse(time.monotonic_ns(), [noise(seed)])
            for seed in range(first, first + 4):
                rig.exposure()
                assert np.array_equal(rig.pixels, noise(seed))
        assert (rig.bench.producer.parent / "images").stat().st_size <= 6 * noise().size


def test_the_producer_lists_plugged_cameras_in_the_order_given(tmp_path: Path) -> None:
    with CameraBench(tmp_path, [small("A1"), small("B2"), small("C3")]) as bench:
        bench.reorder([2, 1, 0])
        bench.unplug(1)
        with loaded_producer(bench.producer) as harvester:
            assert [info.serial_number for info in harvester.device_info_list] == ["C3", "A1"]


def test_a_camera_has_one_host_at_a_time_and_is_free_when_that_is_killed(tmp_path: Path) -> None:
    with CameraBench(tmp_path, [small()]) as bench, closing(OneCamera(bench)) as rig:
        command = [sys.executable, "-c", HOST, msgspec.json.encode(rig.camera.settings).decode()]
        root = Path(__file__).parents[3]
        with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
            assert host.stdout and host.stdout.readline() == b"armed\n"
            assert rig.pulse() == Outcome.DELIVERED
            with pytest.raises(DeviceError, match="other program"):
                rig.camera.open()
            host.kill()
        assert not bench.armed(0)
        assert rig.pulse() == Outcome.NOT_ARMED
        rig.camera.open()
        assert (rig.shoot().counter, rig.stamp) == (0, 2)


def test_the_bench_leaves_nothing_behind(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        rig.shoot()
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ValueError, match="closed"):
        rig.pulse()


def test_misuse_is_refused_before_it_reaches_shared_memory(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="own serial"):
        CameraBench(tmp_path, [small(), small()])
    with pytest.raises(ValueError, match="counter_bits"):
        small(counter_bits=8, counter_start=256)
    with CameraBench(tmp_path, [small()]) as bench:
        with pytest.raises(ValueError, match="takes images of"):
            bench.pulse(0, [noise().T])
        with pytest.raises(ValueError, match="needs 1 images"):
            bench.pulse(0, [])
        with pytest.raises(ValueError, match="stamp"):
            bench.pulse(0, [noise()], stamp=-1)
        with pytest.raises(ValueError, match="each camera once"):
            bench.reorder([1])
        with pytest.raises(IndexError):
            bench.unplug(1)
