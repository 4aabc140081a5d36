import pytest

from calibration.errors import InputError
from rig.config import load_config


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("[tunnel]\r\ndiameter_m = 5,8\r\n", "with a decimal point"),
        ('[tunnel]\ndiameter_m = "5,8"', "no quotes or unit"),
        ("[tunnel]\ndiameter_m = 5.8 m", "with no unit"),
        ("[tunnel]\ndiameter_m =\u00a05.8", "invisible character"),
        ("Rig of line 4\n[tunnel]", "# before a title"),
        ("[Tunnel]", "Did you mean `tunnel`"),
        ("[[camera]]\n[[camera]]\nGauge.Darkness = 1", "camera #2: .* Did you mean `gauge`"),
        ("[encoder]\nPORT = 'a'", "Did you mean `port`"),
        ('[recording]\ncodec = "JPEG"', "Use one of jpeg, lossless, raw"),
        ("[recording]\ncodec = jpeg", "Put quotes round text"),
        ("[recording]\ncodec = \u201cjpeg\u201d", "straight quotes"),
        ("[controller]\nreversed = TRUE", "small letters"),
        ("[[camera]]\nserial = 40123456", "Put quotes round it"),
        ("[tunnel]\nsection = [[1; 2]]", "Separate values with commas"),
        (r'calibration = "C:\Users\c.toml"', "not a backslash"),
        (r'calibration = "files\tunnel.toml"', "not a backslash"),
    ],
)
def test_a_usual_slip_is_refused_with_its_fix(tmp_path, text, fix):
    (tmp_path / "rig.toml").write_bytes(text.encode())
    with pytest.raises(InputError, match=fix):
        load_config(tmp_path / "rig.toml")


def test_a_windows_path_finds_its_file(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/tunnel.toml").write_text("wheel.diameter_mm = 201")
    (tmp_path / "rig.toml").write_text(r"calibration = 'files\tunnel.toml'")
    assert load_config(tmp_path / "rig.toml").wheel.diameter_mm == 201
