"""`cv2.remap` for an image of any size. OpenCV's takes nothing with a side of 32,767."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.images import Grey

_MOST_PX = 32_000
_MARGIN_PX = 256  # as far as a place may be outside the image, and still find what the border mirrors


def sample(image: Grey, xs: NDArray[np.float32], ys: NDArray[np.float32], border: int) -> Grey:
    """The grey level at each place, interpolated. `xs` and `ys` have one shape, of two sides."""
    if max(*image.shape, *xs.shape) <= _MOST_PX:
        return np.asarray(cv2.remap(image, xs, ys, cv2.INTER_LINEAR, borderMode=border), np.uint8)
    rows, columns = _around(ys, image.shape[0]), _around(xs, image.shape[1])
    if max(*(window := image[rows, columns]).shape, *xs.shape) <= _MOST_PX:
        return sample(window, xs - columns.start, ys - rows.start, border)
    axis = int(np.argmax(xs.shape))
    halves = zip(np.array_split(xs, 2, axis), np.array_split(ys, 2, axis), strict=True)
    return np.concatenate([sample(image, *half, border) for half in halves], axis)


def _around(places: NDArray[np.float32], side: int) -> slice:
    first, last = (min(max(int(each), 0), side - 1) for each in (places.min(), places.max()))
    return slice(max(first - _MARGIN_PX, 0), last + _MARGIN_PX)
