import tomllib

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from calibration.errors import InputError
from pipeline.calibrating.width_card import ink_mm
from pipeline.cli.calibrating.width import width
from rig.calibration_file import calibrated
from rig.config import load_config
from tests.command import tunnelrig

FINE = 4


def photograph(darkness=0.88, blur_px=0.8, paper=200, turn_deg=20):
    """The card at 0.43 mm/px, turned, on grey."""
    turn = cv2.getRotationMatrix2D((140, 105), turn_deg, FINE / 0.43)
    turn[:, 2] += (400 * FINE - 140, 360 * FINE - 105)
    ink = np.zeros((720 * FINE, 800 * FINE), np.float32)
    for shape in ink_mm():
        corners = cv2.transform(shape[None], turn)[0]
        (left, top), (right, bottom) = corners.min(axis=0).astype(int) - 2, corners.max(axis=0).astype(int) + 3
        xs, ys = np.arange(left, right), np.arange(top, bottom)[:, None]
        cover = 1
        for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            normal = np.array([start[1] - end[1], end[0] - start[0]]) / np.hypot(*(end - start))
            normal *= np.sign(normal @ (corners.mean(axis=0) - start))
            cover = cover * ((xs - start[0]) * normal[0] + (ys - start[1]) * normal[1] + 0.5).clip(0, 1)
        ink[top:bottom, left:right] += cover
    # The pixel's own area adds a twelfth to the variance.
    ink = cv2.GaussianBlur(ink, (0, 0), FINE * np.sqrt(blur_px**2 - 1 / 12))
    light = paper * (1 - darkness * cv2.resize(ink, (800, 720), interpolation=cv2.INTER_AREA))
    return (light + np.random.default_rng(0).normal(0, 1.5, light.shape)).round().clip(0, 255).astype(np.uint8)


def calibrate(*arguments):
    return CliRunner().invoke(width, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(("darkness", "blur_px"), [(0.88, 0.55), (0.7, 1.2)])
def test_the_card_gives_darkness_and_blur_and_keeps_the_rest_of_the_file(tmp_path, darkness, blur_px):
    cv2.imwrite(str(tmp_path / "a.png"), photograph(darkness, blur_px))
    out = tmp_path / "calibration.toml"
    out.write_text("[cameras.cam2]\nroll_deg = 1.0\ngauge.darkness_error = 0.2")
    calibrate(tmp_path / "a.png", "--camera", "cam2", "--out", out)
    camera = calibrated(load_config(None), out).cameras[1]
    assert (camera.gauge.darkness, camera.gauge.blur_px) == pytest.approx((darkness, blur_px), abs=0.04)
    assert (camera.roll_deg, camera.gauge.darkness_error) == (1, 0.2)
    assert cv2.imread(str(tmp_path / "calibration.width.residuals.png")).std() > 10


def test_a_run_calibrates_the_cameras_that_saw_the_card_and_names_the_others(tmp_path):
    cv2.imwrite(str(tmp_path / "card.png"), photograph())
    cv2.imwrite(str(tmp_path / "bare.png"), np.full((720, 800), 120, np.uint8))
    (tmp_path / "frames.csv").write_text("file,camera,chainage\ncard.png,left,1\nbare.png,right,1")
    tunnelrig("import", tmp_path, "--out", tmp_path / "run", "--mm-per-px", 0.43)
    said = calibrate(tmp_path / "run", "--out", tmp_path / "c.toml").output
    assert "didn't see the card well: right" in said
    assert list(tomllib.loads((tmp_path / "c.toml").read_text())["cameras"]) == ["left"]


@pytest.mark.parametrize(
    ("picture", "advice"),
    [
        (lambda: photograph(paper=300), "less flash"),
        (lambda: photograph()[:, :560], "the whole card"),
        (lambda: photograph(blur_px=3), "ocus"),
        (lambda: np.full((300, 300), 128, np.uint8), "No picture shows the card"),
    ],
)
def test_a_picture_that_cannot_support_a_fit_is_refused_with_what_to_do(tmp_path, picture, advice):
    cv2.imwrite(str(tmp_path / "a.png"), picture())
    with pytest.raises(InputError, match=advice):
        calibrate(tmp_path, "--camera", "cam1", "--out", tmp_path / "c.toml")
    assert not (tmp_path / "c.toml").exists()


def test_the_card_is_a_pdf_of_its_true_size(tmp_path):
    calibrate("--card", tmp_path / "card.pdf")
    box = (tmp_path / "card.pdf").read_bytes().split(b"/MediaBox")[1].split(b"]")[0].split()[-2:]
    assert [float(points) / 72 * 25.4 for points in box] == pytest.approx([279, 210], abs=0.01)
