import cv2
import numpy as np
import pytest

from models.strips import BEYOND_ROWS, WIDTH, cut_strips


def chain(start, end):
    return np.linspace(start, end, np.abs(np.subtract(end, start)).max() + 1).round().astype(np.int32)


@pytest.mark.parametrize("end", [(250, 150), (150, 40), (60, 230), (240, 190)])
def test_a_line_in_any_direction_runs_down_the_middle_and_stops_at_its_ends(end):
    image = cv2.line(np.full((300, 300), 160, np.uint8), (150, 150), end, 40, 2)
    points = chain((150, 150), end)
    strips = cut_strips(image, points, [len(points)])
    assert len(strips.rows) == len(points)
    assert np.abs(strips.contrast[strips.rows].argmin(axis=1) - (WIDTH - 1) / 2).max() <= 1.5
    assert strips.contrast[strips.rows].min(axis=1).max() < -60
    assert np.abs(strips.contrast[: BEYOND_ROWS - 4]).max() < 15


def test_a_strip_does_not_depend_on_the_lighting_or_on_the_other_lines():
    image = np.random.default_rng(0).integers(100, 200, (300, 300), np.uint8)
    one, other = chain((20, 20), (120, 60)), chain((290, 5), (280, 200))
    alone = cut_strips(image, one, [len(one)])
    both = cut_strips(image // 2, np.vstack([other, one]), [len(other), len(one)])
    assert np.abs(alone.contrast[alone.rows].astype(int) - both.contrast[both.rows[len(other) :]]).max() <= 3


def test_a_frame_full_of_lines_is_cut_whole():
    points = np.tile(chain((5, 5), (15, 5)), (6000, 1))
    assert len(cut_strips(np.full((30, 30), 99, np.uint8), points, [11] * 6000).rows) == len(points)
