import numpy as np
import pytest

from calibration.tunnel import Tunnel
from calibration.view import BoreView, FlatView, Optics
from rig.config import load_config


def test_the_reference_rig_covers_270_degrees_with_its_overlaps():
    config = load_config(None)
    edges = np.array([config.view(i).to_lining(np.array([[-0.5, 1083.5], [4095.5, 1083.5]])) for i in range(8)])
    degrees = np.degrees(edges[..., 1] / 2.7)
    assert (degrees[0, 0], degrees[-1, 1]) == pytest.approx((-135, 135), abs=0.1)
    assert degrees[:-1, 1] - degrees[1:, 0] == pytest.approx([3.7] * 7)
    assert config.view(0).m_per_px == pytest.approx(0.00044, abs=1e-5)


def test_an_off_axis_camera_sees_the_wall_where_geometry_says():
    view = BoreView(Optics(angle_deg=90, up_m=1.35, ahead_m=0.5, tilt_deg=10), Tunnel())
    along, round_m = view.to_lining(np.array([2047.5, 1083.5]))
    assert round_m == pytest.approx(2.7 * np.radians(60))
    assert along == pytest.approx(0.5 + 2.7 * np.sin(np.radians(60)) * np.tan(np.radians(10)))


@pytest.mark.parametrize(
    "view",
    [
        BoreView(Optics(angle_deg=180, roll_deg=3, right_m=0.3, distortion=(-0.1, 0.02, 0.001, 0, 0)), Tunnel()),
        FlatView(0.001, 2168),
    ],
)
def test_pixels_return_from_the_lining(view):
    pixels = np.random.default_rng(0).uniform(0, (4096, 2168), (50, 2))
    assert view.to_pixels(view.to_lining(pixels)) == pytest.approx(pixels, abs=0.01)


@pytest.mark.parametrize(("turns", "clock"), [(0, 12), (0.25, 3), (-0.25, 9), (0.5, 6), (-1e-5, 12)])
def test_the_clock_has_twelve_at_the_crown(turns, clock):
    assert Tunnel().clock(turns * Tunnel().circumference_m) == clock
