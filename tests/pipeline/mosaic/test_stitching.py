import shutil

import numpy as np
import pytest

from pipeline.mosaic import Mosaic
from tests.painted import grain, painted_result


def waves(along, round_m):
    return 128 + 50 * np.sin(along * 4) + 40 * np.sin(round_m * 3 + 1)


def expected(paint, low, m_per_px, width, height):
    along, round_m = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    return paint(low[0] + along * m_per_px, low[1] + round_m * m_per_px)


@pytest.mark.parametrize(("direction", "start_m"), [("increasing", 100.0), ("decreasing", 98.0)])
def test_the_lining_is_in_its_place_at_every_scale_and_in_either_direction(tmp_path, direction, start_m):
    mosaic = Mosaic(painted_result(tmp_path, waves, direction=direction))
    for m_per_px, slack in ((0.002, 1.5), (0.005, 1.5), (0.0138, 2), (0.03, 12), (0.125, 12)):
        width, height, low = round(2 / m_per_px), round(2.5 / m_per_px), (start_m, -1.25)
        error = mosaic.picture(np.array(low), m_per_px, width, height) - expected(waves, low, m_per_px, width, height)
        assert np.abs(error).max() < slack, m_per_px


def test_fine_stripes_average_out_when_zoomed_out_and_show_when_zoomed_in(tmp_path):
    def stripes(along, _):
        return 128 + 100 * np.sin(along * 2 * np.pi / 0.0105)

    mosaic = Mosaic(painted_result(tmp_path, stripes))
    low = np.array([100.0, -1.0])
    assert mosaic.picture(low, 0.002, 100, 100).std() > 40
    for m_per_px in (0.0102, 0.0107, 0.02):  # the stripes would beat with these
        unfiltered = expected(stripes, low, m_per_px, 100, 100)
        assert mosaic.picture(low, m_per_px, 100, 100).std() < unfiltered.std() / 4, m_per_px


def test_a_lost_frame_is_black_near_and_far(tmp_path):
    mosaic = Mosaic(painted_result(tmp_path, lost={(0, 1)}))
    for m_per_px, side in ((0.005, 40), (0.05, 4)):
        assert not mosaic.picture(np.array([100.65, -0.9]), m_per_px, side, side).any()
        assert mosaic.picture(np.array([100.65, 0.7]), m_per_px, side, side).min() > 100
        assert not mosaic.picture(np.array([90.0, 0.7]), m_per_px, side, side).any()


def test_a_picture_goes_on_across_the_invert(tmp_path):
    result = painted_result(tmp_path, cameras=({"angle_deg": 164}, {"angle_deg": -164}), triggers=1)
    assert Mosaic(result).picture(np.array([99.8, np.pi * 2.7 - 1]), 0.01, 40, 200).min() > 100


def test_a_frame_that_has_gone_from_the_run_shows_as_its_thumbnail(tmp_path):
    result = painted_result(tmp_path, waves)
    shutil.rmtree(tmp_path / "run" / "camera01")
    low = (100.0, -1.0)
    assert np.abs(Mosaic(result).picture(np.array(low), 0.005, 99, 99) - expected(waves, low, 0.005, 99, 99)).max() < 9


def test_tiles_join_without_a_step(tmp_path):
    mosaic = Mosaic(painted_result(tmp_path, grain))
    whole = mosaic.picture(np.array([100.0, -0.2]), mosaic.m_per_px, 256, 128, tile=True)
    right = mosaic.picture(np.array([100 + 128 * mosaic.m_per_px, -0.2]), mosaic.m_per_px, 128, 128, tile=True)
    assert np.abs(whole[:, 128:].astype(int) - right).max() <= 1


def test_the_flat_field_is_undone_near_and_far(tmp_path):
    dim = {"flat": [float(np.log(0.8)), 0, 0, 0, 0, 0, 0]}
    mosaic = Mosaic(painted_result(tmp_path, lambda along, _: 100 + 0 * along, cameras=(dim, {})))
    for m_per_px, side in ((0.005, 40), (0.05, 4)):
        assert mosaic.picture(np.array([100.65, -0.9]), m_per_px, side, side) == pytest.approx(125, abs=1)
        assert mosaic.picture(np.array([100.65, 0.7]), m_per_px, side, side) == pytest.approx(100, abs=1)
