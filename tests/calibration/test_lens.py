import cv2
import numpy as np
import pytest

from calibration.view import Optics

LENS = Optics(640, 480, 62, (-0.29, 0.02, 0.003, -0.002, -0.01), centre_shift_px=(20, -6), aspect=1.01).lens()


def test_the_model_is_opencvs():
    plane = np.random.default_rng(0).uniform(-0.6, 0.6, (100, 2))
    rays = np.column_stack([plane, np.ones(100)])
    expected = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), LENS.matrix, LENS.distortion)[0].reshape(-1, 2)
    assert LENS.to_pixels(plane) == pytest.approx(expected)


def test_barrel_distortion_never_folds_a_distant_point_back_into_the_image():
    assert (np.diff(LENS.to_pixels(np.outer(np.linspace(0, 50, 500), (1, 0)))[:, 0]) > 0).all()
