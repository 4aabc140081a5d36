import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from models.sampling import sample


@pytest.mark.parametrize("turned", [False, True])
def test_a_long_image_is_sampled_as_a_short_one_is(turned):
    dice = np.random.default_rng(0)
    image = dice.integers(0, 256, (12, 70_000), np.uint8)
    xs = np.linspace(-20, 70_020, 80_000, dtype=np.float32).reshape(-1, 2).round(0) + np.float32(0.5)
    ys = dice.integers(-4, 16, xs.shape).astype(np.float32)
    image, xs, ys = (image.T.copy(), ys, xs) if turned else (image, xs, ys)
    expected = map_coordinates(image.astype(float), (ys, xs), order=1, mode="reflect")
    assert np.abs(sample(image, xs, ys, cv2.BORDER_REFLECT) - expected).max() <= 0.51
