import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from rig.cameras.genicam import GenicamCamera
from rig.cameras.settings import CameraSettings, NodeSetting
from rig.errors import DeviceError
from sim.gentl.bench import CameraBench
from tests.rig.cameras.harness import VIKY, Driven, armed, needs_compiler, noise, settings_for, small


@needs_compiler
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_a_camera_is_bound_by_serial_number_in_any_order(tmp_path: Path, order: tuple[int, ...]) -> None:
    with CameraBench(tmp_path, [small("A1"), small("B2"), small("C3")]) as bench:
        bench.reorder(order)
        with closing(Driven(settings_for(bench, 1))) as driven:
            driven.camera.open()
            bench.pulse(time.monotonic_ns(), [noise(0), noise(1), noise(2)])
            driven.exposure()
            assert np.array_equal(driven.pixels, noise(1))


@needs_compiler
def test_settings_are_written_in_order_and_read_back(tmp_path: Path) -> None:
    own = [["LineSelector", "Line2"], ["LineSource", "FrameTriggerWait"], ["LineSelector", "Line0"]]
    keys = {"exposure_us": 150, "gain_db": 3.5, "trigger_edge": "FallingEdge", "strobe_line": "Line1"}
    with armed(tmp_path, small(max_rate_hz=42), nodes=own, first_nodes=[["TimestampLatch"]], **keys) as rig:
        report = rig.camera.report
    assert report is not None
    assert (report.vendor, report.model, report.max_rate_hz) == ("tunnelrig", "Bench camera", 42)
    assert report.has_counter and report.has_latch
    assert report.read_back[0] == NodeSetting("TimestampLatch")
    assert [[node.name, node.value] for node in report.read_back[-3:]] == own
    assert {(node.name, node.value) for node in report.read_back} >= {
        ("PixelFormat", "Mono8"),
        ("TriggerMode", "On"),
        ("TriggerActivation", "FallingEdge"),
        ("ExposureTime", 150.0),
        ("Gain", 3.5),
        ("LineSelector", "Line1"),
        ("LineMode", "Output"),
        ("LineSource", "ExposureActive"),
    }


@needs_compiler
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"serial": "Z9"}, r"not found \(found: A1\)"),
        ({"serial": ""}, "has no `serial`"),
        ({"producer": ""}, "has no `producer`"),
        ({"width": 62}, "Width: 62 won't do; it takes a whole number from 4 to 64 in steps of 4"),
        ({"height": 52}, "Height: 52 won't do"),
        ({"gain_db": 60}, "Gain: 60.0 won't do; it takes a number from 0 to 48"),
        ({"trigger_line": "Line7"}, "TriggerSource: 'Line7' won't do; it takes one of Software, Line0"),
        ({"exposure_us": 50_000}, "ExposureTime: set to 50000.0, but it reads back as 10000.0"),
        ({"counter": "Counter3"}, "CounterSelector: 'Counter3' won't do"),
        ({"nodes": [["Gian", 1]]}, "Gian: the camera has no such node"),
        ({"nodes": [["ExposureTimeAbs", 100]]}, "ExposureTimeAbs: the camera has no such node"),
        ({"nodes": [["Gain", "high"]]}, "Gain: 'high' won't do"),
        ({"nodes": [["Gain"]]}, "Gain: True won't do"),
        ({"nodes": [["OffsetX", 0.5]]}, "OffsetX: 0.5 won't do"),
        ({"nodes": [["ChunkEnable", 1]]}, "ChunkEnable: 1 won't do; it takes true or false"),
        ({"nodes": [["Root", 1]]}, "Root: 1 won't do"),
        ({"nodes": [["CounterValue", 5]]}, "CounterValue: the camera doesn't let it be set"),
        ({"nodes": [["ChunkCounterValue", 5]]}, "ChunkCounterValue: "),
        ({"nodes": [["PixelFormat", "Mono12p"]]}, "PixelFormat: Mono12p can't be recorded.*packed"),
        ({"nodes": [["Width", 32]]}, "Width: `nodes` changed it to 32"),
        ({"rename_nodes": [["Gain", "GainRaw"]]}, "GainRaw: the camera has no such node"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_the_camera_free(
    tmp_path: Path, keys: dict[str, Any], message: str
) -> None:
    with CameraBench(tmp_path, [small(size_step=4, max_rate_hz=100)]) as bench:
        with pytest.raises(DeviceError, match=f"^Camera left.*{message}") as caught:
            GenicamCamera(settings_for(bench, name="left", **keys)).open()
        assert "\n" not in str(caught.value)
        with closing(GenicamCamera(settings_for(bench))) as camera:
            camera.open()
            assert bench.armed(0)


@needs_compiler
def test_a_camera_with_older_names_opens_once_they_are_renamed_or_skipped(tmp_path: Path) -> None:
    spec = small(old_names=True)
    with pytest.raises(DeviceError, match=r"ExposureTime: .*rename_nodes"), armed(tmp_path, spec):
        pass
    with armed(tmp_path, spec, rename_nodes=[["ExposureTime", "ExposureTimeAbs"]], skip_nodes=["Gain"]) as rig:
        assert rig.shoot().counter == 0
        assert rig.camera.report and NodeSetting("ExposureTimeAbs", 200.0) in rig.camera.report.read_back
        assert "Gain" not in [node.name for node in rig.camera.report.read_back]


@pytest.mark.parametrize(("content", "message"), [(None, "doesn't exist"), (b"text", "can't be loaded")])
def test_a_wrong_producer_path_is_named(tmp_path: Path, content: bytes | None, message: str) -> None:
    producer = tmp_path / "maker.cti"
    if content:
        producer.write_bytes(content)
    with pytest.raises(DeviceError, match=f"maker.cti {message}"):
        GenicamCamera(CameraSettings(serial="A1", producer=str(producer))).open()


@needs_compiler
def test_producers_named_by_the_environment_are_not_used(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(VIKY.parent))
    with pytest.raises(DeviceError, match=r"found: A1\)"), armed(tmp_path, serial="1"):
        pass


def viky(**keys: Any) -> CameraSettings:
    return CameraSettings(producer=str(VIKY), serial="1", width=320, height=200, **keys)


def test_viky_acquires_free_running() -> None:
    with closing(Driven(viky(free_running=True, skip_nodes=("ExposureTime", "Gain")))) as driven:
        before_ns = time.monotonic_ns()
        driven.camera.open()
        images = set()
        for _ in range(4):
            exposure = driven.exposure()
            assert (exposure.width, exposure.height, exposure.counter, exposure.fault) == (320, 200, None, "")
            assert before_ns - 10**6 < exposure.time_ns < time.monotonic_ns()
            assert driven.pixels.min() < driven.pixels.max()
            images.add(driven.pixels.tobytes())
        assert len(images) > 1
        assert driven.camera.report and driven.camera.report.max_rate_hz == 200


def test_a_camera_with_no_trigger_is_told_how_to_run_free() -> None:
    with pytest.raises(DeviceError, match=r"TriggerSelector: .*free_running = true"):
        GenicamCamera(viky()).open()
