import shutil

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from rig.calibration_file import calibrated
from rig.config import load_config
from rig.run.reader import Run
from tests import boards
from tests.command import refusal_here, tunnelrig
from tests.true_rig import as_built, errors_mm, write_rig

RIG = "[all_cameras]\nwidth = 640\nheight = 340\n[[camera]]\n[[camera]]\n"
BOARD = ("--board", "9x6", "--square-mm", 25)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A return run by a rig that differs from its rig.toml, and each camera's photos of a chessboard."""
    folder = tmp_path_factory.mktemp("site")
    (rig := folder / "rig.toml").write_text(RIG)
    true = as_built(load_config(rig), 4)
    true = replace(true, cameras=tuple(replace(each, ahead_m=each.ahead_m + 0.02) for each in true.cameras))
    rigs = ("--config", rig, "--true-config", write_rig(folder / "true.toml", true))
    tunnelrig("simulate", *rigs, "--length", 6, "--seed", 4, "--direction", "decreasing", "--out", folder / "run")
    for index, camera in enumerate(true.cameras):
        boards.save(folder / camera.name, boards.photographs(boards.chessboard(), camera, index, 9, height_share=0.36))
    return folder


def test_opencvs_sample_photos_give_its_focal_length(shared_data, tmp_path):
    for photo in (shared_data / "chessboard" / "images").glob("left*"):
        shutil.copy(photo, tmp_path)
    report = tunnelrig("calibrate", "lens", tmp_path, *BOARD, "--out", tmp_path / "left.yml").stdout
    stored = cv2.FileStorage(str(tmp_path / "left.yml"), cv2.FILE_STORAGE_READ)
    assert stored.getNode("camera_matrix").mat().diagonal()[:2] == pytest.approx([535.9] * 2, rel=0.01)
    assert stored.getNode("distortion_coefficients").mat().size == 5
    assert stored.getNode("avg_reprojection_error").real() <= 0.4
    assert "over 13 photos" in report
    assert "never came near the left edge" in report
    assert cv2.imread(str(tmp_path / "left.residuals.png")).std() > 0


def test_lenses_a_mounting_and_one_surveyed_mark_place_every_pixel(site, tmp_path):
    out, nominal, true = tmp_path / "calibration.toml", load_config(site / "rig.toml"), load_config(site / "true.toml")
    for name in ("cam1", "cam2"):
        tunnelrig("calibrate", "lens", site / name, *BOARD, "--out", f"{name}.yml", "--camera", name, cwd=tmp_path)
    assert "by the rings the wheel is" in tunnelrig("calibrate", "mounting", site / "run", "--out", out).stdout
    mark_mm = errors_mm(calibrated(nominal, out), true, -1)[0, 2, 2]
    tunnelrig("calibrate", "mounting", site / "run", "--out", out, "--shift-mm", *-mark_mm)
    assert np.abs(errors_mm(nominal, true)).max() > 20
    assert np.abs(mark_mm).min() > 4
    assert np.abs(errors_mm(calibrated(nominal, out), true)).max() < 3
    assert cv2.imread(str(tmp_path / "calibration.mounting.residuals.png")).std() > 0


def test_a_calibrated_flash_lights_the_sides_as_it_does_the_middle(site, tmp_path):
    tunnelrig("calibrate", "flat", site / "run", "--out", tmp_path / "c.toml")
    run = Run(site / "run")
    gain = calibrated(run.manifest.config, tmp_path / "c.toml").cameras[0].gain(np.indices((640, 340)).T)
    frames = np.array([run.read(each, np.empty(640 * 340, np.uint8)) for each in run.frames(0).values()])
    raw, even = (
        np.median(each[..., np.r_[:60, -60:0]]) / np.median(each[..., 260:380]) for each in (frames, frames * gain)
    )
    assert raw < 0.8
    assert even == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lens cam1 --board 10x7 --square-mm 25 --out l.yml", "give --board 9x6"),
        ("lens cam1 --board 54 --square-mm 25 --out l.yml", "such as 9x6"),
        ("lens run --board 9x6 --square-mm 25 --out l.yml", "holds no images"),
        ("lens cam1 --board 9x6 --square-mm 25 --out rig.toml", "can't be the lens file"),
        ("lens cam1 --board 9x6 --square-mm 25 --charuco 4x4 --marker-mm 18 --out l.yml", "such as 4X4_50"),
        ("mounting run --shift-mm 1 -2", "holds no mounting to shift"),
        ("flat run --out rig.toml", "unknown key `all_cameras`"),
    ],
)
def test_a_refusal_writes_nothing(site, arguments, message, monkeypatch):
    monkeypatch.chdir(site)
    before = sorted(site.iterdir())
    assert message in refusal_here("calibrate", *arguments.split())
    assert (sorted(site.iterdir()), (site / "rig.toml").read_text()) == (before, RIG)
