import msgspec
import numpy as np
import pytest

from calibration.errors import InputError
from calibration.tunnel import Tunnel
from calibration.view import BoreView, Optics
from rig.config import load_config

# A box with its right wall further off than its left, and a walkway along the left.
BOX = ((-2, 2), (3, 2), (3, -2), (-1.5, -2), (-1.5, -1), (-2, -1))
MIDDLE = np.array([2047.5, 1083.5])


def on_track(tunnel, sign, **optics):
    return BoreView(Optics(**optics), tunnel, sign).to_lining(MIDDLE) * sign


def test_a_fine_polygon_agrees_with_its_circle():
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    polygon = Tunnel(section=tuple(zip(2.7 * np.cos(angles), 2.7 * np.sin(angles), strict=True)))
    pixels = np.random.default_rng(0).uniform(0, (4096, 2168), (50, 2))
    for angle_deg in (-100, 0, 175):
        optics = Optics(angle_deg=angle_deg, tilt_deg=8, right_m=0.4, up_m=-0.7)
        assert BoreView(optics, polygon).to_lining(pixels) == pytest.approx(
            BoreView(optics, Tunnel()).to_lining(pixels), abs=1e-4
        )
    assert polygon.diameter_m == pytest.approx(5.4, abs=1e-4)


@pytest.mark.parametrize("corners", [BOX, BOX[::-1], BOX[2:] + BOX[:2], BOX + BOX[:1]])
def test_round_runs_clockwise_from_the_crown_however_the_corners_are_listed(corners):
    tunnel = Tunnel(section=corners)
    assert tunnel.circumference_m == pytest.approx(18)
    assert on_track(tunnel, 1, angle_deg=90, tilt_deg=45) == pytest.approx([3, 5])
    assert on_track(tunnel, 1, angle_deg=-90, up_m=0.5) == pytest.approx([0, -3.5])
    assert [tunnel.clock(round_m) for round_m in (0, 2, 5, -4, 5 - 18)] == [12, 1.5, 3, 9, 3]


def test_on_a_return_run_the_right_hand_camera_sees_the_left_wall():
    assert on_track(Tunnel(section=BOX), -1, angle_deg=90, tilt_deg=45) == pytest.approx([-2, -4])


def test_the_scale_follows_range_and_obliquity():
    square_on, oblique = (BoreView(Optics(angle_deg=angle), Tunnel(section=BOX)) for angle in (0, 45))
    across = [np.ptp(view.to_lining(np.add(MIDDLE, [[0, 0], [1, 0]]))[:, 1]) for view in (square_on, oblique)]
    assert oblique.m_per_px / square_on.m_per_px == pytest.approx(2**0.5)
    assert across[1] / across[0] == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("angle_deg", [-120, 50, 180])
def test_pixels_return_from_a_section_through_a_wide_lens(angle_deg, sign):
    lens = {"field_deg": 62, "distortion": (-0.29, 0.1, 0.001, -0.002, 0), "centre_shift_px": (60, -40), "aspect": 1.01}
    view = BoreView(Optics(angle_deg=angle_deg, right_m=0.3, up_m=-1.4, **lens), Tunnel(section=BOX), sign)
    pixels = np.random.default_rng(0).uniform(0, (4096, 2168), (200, 2))
    assert view.to_pixels(view.to_lining(pixels)) == pytest.approx(pixels, abs=0.01)


def test_a_low_camera_cannot_see_the_top_of_the_walkway():
    low, high = (BoreView(Optics(angle_deg=-90, up_m=up_m), Tunnel(section=BOX)) for up_m in (-1.5, 0))
    walkway = np.array([0, -5.25])
    assert np.isnan(low.to_pixels(walkway)).all()
    assert np.isfinite(high.to_pixels(walkway)).all()


def test_a_section_survives_being_stored():
    tunnel = Tunnel(section=BOX)
    assert msgspec.json.decode(msgspec.json.encode(tunnel), type=Tunnel) == tunnel


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[1, 1], [2, 2]]", "three or more"),
        ("[[1, 1], [1, 1], [1, 1]]", "three or more"),
        ("[[-2, 1], [-2, 5], [2, 5], [2, 1]]", r"once round \[0, 0\]"),
        ("[[-2, 0], [-2, 5], [2, 5], [2, 0]]", r"once round \[0, 0\]"),
        ("[[-2, 2], [1, 2], [0.5, 2], [2, 2], [2, -2], [-2, -2]]", r"turns back at \[1, 2\]"),
        ("[[-2000, 2000], [2000, 2000], [0, -2000]]", "section #1 #1: Expected `float` >= -100"),
        ("[[-2, 2], [3, 2], [3, -2], [-2, -2]]\n[all_cameras]\nright_m = 2.5", "outside the tunnel"),
    ],
)
def test_an_impossible_section_is_refused(tmp_path, text, message):
    (tmp_path / "rig.toml").write_text(f"[tunnel]\nsection = {text}")
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "rig.toml")
