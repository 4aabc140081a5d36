import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from calibration.errors import InputError
from rig.cameras.settings import CameraSettings, NodeSetting
from rig.config import load_config


def first_camera(folder: Path, keys: str) -> CameraSettings:
    (folder / "rig.toml").write_text(f"[[camera]]\n{keys}")
    return load_config(folder / "rig.toml").cameras[0]


def test_nodes_keep_their_order_and_types_through_toml_and_json(tmp_path: Path) -> None:
    camera = first_camera(
        tmp_path,
        'nodes = [["B", "x"], ["A", 1], ["B", 1.0], ["A", false], ["Go"]]\nrename_nodes = [["Gain", "GainAbs"]]',
    )
    stored = msgspec.json.decode(msgspec.json.encode(camera), type=CameraSettings)
    assert stored == camera and hash(stored) == hash(camera)
    assert [type(node.value) for node in stored.nodes] == [str, int, float, bool, bool]
    assert stored.nodes[2] == NodeSetting("B", 1.0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('nodes = [["Gain", nan]]', "Gain needs a finite number"),
        ('nodes = [["Gain", 1, 2]]', "nodes #1"),
        ('nodes = [["Line Mode", "Output"]]', "nodes #1"),
        ("min_latency_ms = 200", "above max_latency_ms"),
        ('strobe_line = "Line0"', "can't be both"),
        ("buffers = 1", "buffers"),
    ],
)
def test_impossible_camera_keys_are_refused(tmp_path: Path, keys: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        first_camera(tmp_path, keys)


def test_reading_the_configuration_does_not_import_harvesters() -> None:
    check = "import sys, rig.config; sys.exit('harvesters' in sys.modules or 'genicam' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=Path(__file__).parents[3]).returncode == 0
