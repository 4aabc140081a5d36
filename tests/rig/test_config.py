import pytest

from calibration.errors import InputError
from rig.config import load_config


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rig.toml").write_text(text, encoding)
    return load_config(tmp_path / "rig.toml")


def test_a_camera_takes_the_shared_keys_and_overrides_them(tmp_path):
    config = load(tmp_path, '[all_cameras]\nwidth = 64\n[[camera]]\nname = "left"\n[[camera]]\nwidth = 32\n')
    assert [(c.name, c.width, c.angle_deg) for c in config.cameras] == [("left", 64, -16.65), ("cam2", 32, 16.65)]


def test_keys_are_checked_against_each_other_only_once_merged(tmp_path):
    text = '[all_cameras]\ntrigger_line = "Line1"\n[[camera]]\nstrobe_line = "{}"\n'
    assert load(tmp_path, text.format("Line0")).cameras[0].strobe_line == "Line0"
    with pytest.raises(InputError, match="Line1 can't be both"):
        load(tmp_path, text.format("Line1"))


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, "[tunnel]\r\ndiameter_m = 6\r\n", "utf-8-sig").tunnel.diameter_m == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tunnel]\ndiameter = 5", "tunnel: unknown key `diameter`"),
        ("[[camera]]\n[[camera]]\nwidth = 0", "camera #2.width"),
        ("[all_cameras]\nwidht = 5", "all_cameras: unknown key `widht`"),
        ("[trigger]\npitch_m = nan", "trigger.pitch_m"),
        ("[wheel]\ndiameter_mm = 200,5", "line 2"),
        ("[camera]\nwidth = 5", "double brackets"),
        ("camera = []", "from 1 to 64 cameras"),
        ('[[camera]]\nserial = "A"\n[[camera]]\nserial = "a"', "two cameras have the serial"),
        ("[all_cameras]\nup_m = 3", "outside the tunnel"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, text, message):
    with pytest.raises(InputError, match=f"rig.toml.*{message}"):
        load(tmp_path, text)
