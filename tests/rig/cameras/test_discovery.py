import time
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from rig.cameras.discovery import FoundCamera, find_cameras, starter_config
from rig.config import RigConfig, load_config
from rig.errors import DeviceError
from sim.gentl.bench import CameraBench
from sim.gentl.model import BenchCamera
from tests.rig.cameras.harness import VIKY, Driven, armed, needs_compiler, noise, small


def starter(producer: Path, folder: Path) -> RigConfig:
    path = folder / "rig.toml"
    path.write_text(starter_config(producer, find_cameras(producer)), encoding="utf-8")
    return load_config(path)


@needs_compiler
def test_the_starter_config_opens_the_cameras_found_whatever_they_are_called(tmp_path: Path) -> None:
    folder = tmp_path / 'the "maker\\s" #1 é'
    folder.mkdir()
    cameras = [small('A"1\\n\x7f', model="X\n[[camera]]"), small("B2 相机", old_names=True, counter=False)]
    with CameraBench(folder, cameras) as bench:
        bench.reorder([1, 0])
        config = starter(bench.producer, tmp_path)
        assert [camera.serial for camera in config.cameras] == [camera.serial for camera in cameras]
        assert config.controller.port == "/dev/ttyUSB0"
        assert config.cameras[0].angle_deg == -config.cameras[1].angle_deg < 0
        for settings in config.cameras:
            with closing(Driven(settings)) as driven:
                driven.camera.open()
                bench.pulse(time.monotonic_ns(), [noise(), noise()])
                assert driven.exposure().fault == ""


def test_the_starter_config_acquires_from_viky(tmp_path: Path) -> None:
    found = find_cameras(VIKY)
    assert [(c.model, c.serial, c.width, c.height, c.has_trigger) for c in found] == [
        ("Viky", serial, 800, 800, False) for serial in "012"
    ]
    with closing(Driven(starter(VIKY, tmp_path).cameras[2])) as driven:
        driven.camera.open()
        assert driven.exposure().fault == ""


@needs_compiler
def test_the_whole_sensor_is_reported_though_a_smaller_image_was_set(tmp_path: Path) -> None:
    with armed(tmp_path, BenchCamera("A1", 66, 48, size_step=4), width=32, height=16) as rig:
        rig.close()
        (camera,) = find_cameras(rig.bench.producer)
    assert (camera.vendor, camera.width, camera.height, camera.has_trigger) == ("tunnelrig", 64, 48, True)


@needs_compiler
def test_a_camera_in_use_is_listed_with_the_reason_and_goes_on_recording(tmp_path: Path) -> None:
    with armed(tmp_path) as rig:
        (camera,) = find_cameras(rig.bench.producer)
        assert (camera.serial, camera.width, camera.has_trigger) == ("A1", None, None)
        assert "other program" in camera.problem
        assert starter(rig.bench.producer, tmp_path).cameras[0].serial == "A1"
        assert rig.shoot().counter == 0


@needs_compiler
def test_no_cameras_is_an_empty_list_and_no_starter_config(tmp_path: Path) -> None:
    with CameraBench(tmp_path, []) as bench:
        assert find_cameras(bench.producer) == []
        with pytest.raises(DeviceError, match="finds no cameras"):
            starter_config(bench.producer, [])


def test_every_character_of_a_serial_number_survives_in_toml() -> None:
    serial = "".join(map(chr, range(0x2100))) + "\U0001f4f7"
    text = starter_config(Path("/maker.cti"), [FoundCamera(serial, serial, serial, problem=serial)])
    assert tomllib.loads(text)["camera"] == [{"serial": serial}]
