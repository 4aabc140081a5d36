import msgspec
import numpy as np
import pytest

from calibration.errors import InputError
from calibration.lens import Lens
from calibration.lens_file import write_lens
from rig.calibration_file import Calibration, calibrated, update_calibration
from rig.config import RigConfig, load_config

LENS = Lens(np.array([900.0, 903.0]), np.array([325.0, 236.0]), np.array([-0.1, 0.02, 0.001, -0.002, 0.0]))
RIG = "[all_cameras]\nwidth = 640\nheight = 480\n"


@pytest.fixture
def rig(tmp_path):
    write_lens(tmp_path / "lenses" / "一号.yml", LENS, (640, 480), {})
    return tmp_path / "rig.toml"


def assert_has_the_lens(camera):
    assert camera.lens().matrix == pytest.approx(LENS.matrix)
    assert camera.distortion == pytest.approx(LENS.distortion)


def test_the_files_that_a_rig_names_become_numbers_that_a_run_can_store(rig):
    rig.write_text(f'calibration = "c.toml"\n{RIG}[[camera]]\nlens = "lenses/一号.yml"\nup_m = 0.1\n[[camera]]\n')
    update_calibration(rig.with_name("c.toml"), Calibration(wheel={"diameter_mm": 199}, cameras={"cam1": {"up_m": 1}}))
    update_calibration(rig.with_name("c.toml"), Calibration(cameras={"cam1": {"tilt_deg": 2}}))
    config = msgspec.json.decode(msgspec.json.encode(load_config(rig)), type=RigConfig)
    assert_has_the_lens(config.cameras[0])
    assert (config.wheel.diameter_mm, config.cameras[0].up_m, config.cameras[0].tilt_deg) == (199, 1, 2)
    assert config.cameras[1].field_deg == 37


def test_a_calibrated_gauge_keeps_the_keys_that_only_the_rig_gives(rig):
    rig.write_text(f"{RIG}gauge = {{ darkness = 0.7, darkness_error = 0.2 }}\n")
    update_calibration(path := rig.with_name("c.toml"), Calibration(cameras={"cam1": {"gauge": {"darkness": 0.9}}}))
    gauge = calibrated(load_config(rig), path).cameras[0].gauge
    assert (gauge.darkness, gauge.darkness_error) == (0.9, 0.2)


def test_a_lens_reaches_a_stored_rig_through_the_calibration_file(rig):
    rig.write_text(RIG)
    update_calibration(path := rig.parent / "lenses" / "c.toml", Calibration(cameras={"cam2": {"lens": "一号.yml"}}))
    assert_has_the_lens(calibrated(load_config(rig), path).cameras[1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('calibration = "none.toml"', "none.toml: No such file"),
        ("calibration = 1", "rig.toml: calibration: Expected `str`"),
        ('[[camera]]\nlens = "none.yml"', "none.yml: No such file"),
        ('[[camera]]\nlens = "lenses/一号.yml"', "for 640 × 480 images, and the camera's are 4096 × 2168"),
        ('[[camera]]\nlens = "rig.toml"', "rig.toml: not valid YAML at line 2"),
    ],
)
def test_a_file_that_cannot_apply_is_named(rig, text, message):
    rig.write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(rig)


def test_the_lens_that_a_pose_was_fitted_with_gives_way_to_a_measured_one(rig):
    rig.write_text(f'calibration = "c.toml"\n{RIG}[[camera]]\nlens = "lenses/一号.yml"\n[[camera]]\n')
    fitted = {"fitted_with": {"field_deg": 36, "distortion": [-0.05, 0, 0, 0, 0]}}
    update_calibration(rig.with_name("c.toml"), Calibration(cameras={"cam1": fitted, "cam2": fitted}))
    measured, estimated = load_config(rig).cameras
    assert_has_the_lens(measured)
    assert (estimated.field_deg, estimated.distortion[0]) == (36, -0.05)


def test_opencvs_own_lens_file_reads_though_an_editor_has_tidied_it(rig, shared_data):
    rig.write_text(f"{RIG}lens = '{shared_data / 'chessboard' / 'left_intrinsics.yml'}'")
    camera = load_config(rig).cameras[0]
    assert (camera.focal_px, camera.distortion[4]) == pytest.approx((535.9157, 0.2383915))
