import cv2
import numpy as np
import pytest

from rig.picture import BLURRED, DARK, measure


def test_real_photographs_pass_sharp_and_fail_blurred_or_dark(shared_data):
    paths = sorted((shared_data / "lining/train/images").iterdir())[::10]
    noise = np.random.default_rng(0).normal(0, 2, (512, 512))
    for photo in (cv2.imread(str(path), 0) for path in paths):
        blurred = (cv2.GaussianBlur(photo, (0, 0), 3) + noise).clip(0, 255).astype(np.uint8)
        assert [measure(each).flaw(None) for each in (photo, blurred, photo // 20)] == [None, BLURRED, DARK]
    assert len(paths) > 10


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (300, 400)])
def test_a_picture_with_no_texture_is_not_called_blurred(shape):
    assert measure(np.full(shape, 120, np.uint8)).flaw(None) is None
