"""Frames unrolled onto a common grid, where two views of one place differ only by a shift."""

import math

import cv2
import msgspec
import numpy as np

from calibration.fitting.boards import Grey
from calibration.tunnel import Points
from calibration.view import BoreView

SIDE_PX = 1024  # frames are shrunk to this: thousands of matches average to far less than a pixel

_FURTHEST_PX = 1500  # from the middle, which bounds a view that looks far down the tunnel


class Shot(msgspec.Struct, frozen=True):
    """A shrunken frame. `stop` indexes the triggers in use, and `shift_m` is an imported frame's own offset."""

    camera: int
    stop: int
    image: Grey
    shift_m: tuple[float, float] = (0.0, 0.0)


def shrunk(image: Grey) -> Grey:
    factor = math.ceil(max(image.shape) / SIDE_PX)
    size = [max(side // factor, 1) for side in image.shape[::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


class Sheet:
    """One camera's part of the grid. A cell is (row, column): rows run along the track and columns round it."""

    def __init__(self, view: BoreView, shape: tuple[int, ...], cell_m: float) -> None:
        self._view, self.cell_m = view, cell_m
        size_px = np.array([view.optics.width, view.optics.height])
        seen = view.to_lining(np.indices((9, 9)).T.reshape(-1, 2) / 8 * size_px - 0.5)
        middle = view.to_lining(view.optics.middle_px)
        seen = seen.clip(middle - _FURTHEST_PX * cell_m, middle + _FURTHEST_PX * cell_m)
        self.origin_m: Points = seen.min(axis=0)
        self.size = np.ceil(np.ptp(seen, axis=0) / cell_m).astype(int)
        pixels = self.to_pixels(np.moveaxis(np.indices(self.size.tolist(), np.float64), 0, -1))
        places = np.nan_to_num((pixels + 0.5) / size_px * shape[::-1] - 0.5, nan=-1)
        self.seen = ((places >= 0) & (places <= np.array(shape[::-1]) - 1)).all(axis=-1)
        self._places = places.astype(np.float32)

    def unroll(self, image: Grey) -> Grey:
        unrolled = cv2.remap(image, self._places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(unrolled, np.uint8)

    def to_pixels(self, cells: Points) -> Points:
        """Of the full-size frame."""
        return self._view.to_pixels(self.origin_m + cells * self.cell_m)
