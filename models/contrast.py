"""The networks' input: each pixel's contrast with its surroundings, whatever the lighting."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.images import Grey

LEVELS = 128  # a pixel as bright as its surroundings is 0, and a black one is -128
DARKEST_MEAN = 12  # below this, dividing would only magnify noise


def local_contrast(image: Grey, out: NDArray[np.int8]) -> None:
    """Writes image / its 80 px mean - 1 into `out`, whose extra rows and columns repeat the last."""
    height, width = image.shape
    coarse = (-(-width // 16), -(-height // 16))
    # Sampling a quarter of the pixels is three times as quick as averaging them all, and as good.
    mean = cv2.resize(image, (coarse[0] * 4, coarse[1] * 4))
    mean = cv2.blur(cv2.resize(mean, coarse, interpolation=cv2.INTER_AREA), (5, 5))
    ratio = out[:height, :width].view(np.uint8)
    cv2.resize(np.maximum(mean, DARKEST_MEAN), (width, height), dst=ratio)
    cv2.divide(image, ratio, dst=ratio, scale=LEVELS)
    ratio ^= LEVELS
    out[height:] = out[height - 1]
    out[:, width:] = out[:, width - 1, None]
