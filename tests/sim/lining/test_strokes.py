import math

import numpy as np
import pytest
from scipy.special import ndtr

from calibration.view import FlatView
from sim.lining.canvas import Canvas, Window
from sim.lining.strokes import Ribbon, Stroke

M_PER_PX = 0.00044
SIDE_PX = 160


@pytest.mark.parametrize("width_mm", [0.1, 0.3, 1.0, 3.0])
@pytest.mark.parametrize("angle_deg", [0, 7, 30, 45, 90, 121])
def test_a_line_is_a_blurred_bar_of_its_true_width_in_any_direction(width_mm: float, angle_deg: float) -> None:
    view = FlatView(M_PER_PX, SIDE_PX)
    canvas = Canvas(Window(view, 0, 0, SIDE_PX, SIDE_PX), 0, 17)
    canvas.image = np.ones((SIDE_PX, SIDE_PX), np.float32)
    centre, angle = np.array([80.3, 79.6]), math.radians(angle_deg)
    direction = np.array([math.cos(angle), math.sin(angle)])
    pixels = centre + np.arange(-150, 150, 3.6)[:, None] * direction
    Ribbon.of([Stroke(view.to_lining(pixels), width_mm, 0.8)]).paint(canvas)

    y, x = np.mgrid[:SIDE_PX, :SIDE_PX] - centre[::-1, None, None]
    along, across = x * direction[0] + y * direction[1], y * direction[0] - x * direction[1]
    # A tent along the line, whose integral is 60 px, has no ends for the pixel grid to cut unevenly.
    dark = (1 - canvas.image) * np.clip(1 - np.abs(along) / 60, 0, 1)
    width_px = width_mm / 1000 / M_PER_PX
    assert dark.sum() / 60 == pytest.approx(0.8 * width_px, rel=0.01)
    assert (dark * across).sum() / dark.sum() == pytest.approx(0, abs=0.02)
    bar = 0.8 * (ndtr((across + width_px / 2) / 0.6) - ndtr((across - width_px / 2) / 0.6))
    assert np.abs(1 - canvas.image - bar).max() < 0.06 * bar.max()
