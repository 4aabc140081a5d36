"""The middle of a frame, unrolled, as a few profiles of brightness that run along the track side by side."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from calibration.view import View
from rig.devices import Pixels

STRIPS = 8

Profiles = NDArray[np.float32]

_ROUND_SHARE = 2 / 3  # a frame is shorter along the track at its sides, where it would overlap the next by less
_BIN_M = 0.0023
_MOST_BINS = 1024
_MOST_COLUMNS = 40  # of each strip
_NODES = 17  # only these go through the lens model
_SMALLEST_M, _FEWEST_BINS = 0.25, 32
_BLACK = 4  # grey levels; it keeps the logarithm of noise in a dark frame from passing for contrast


class Strips:
    """`bins` is 0 if the view shows too little of the lining to be of use."""

    def __init__(self, view: View, width: int, height: int) -> None:
        self._view = view
        self._low, high = _inside(view, width, height)
        length_m, breadth_m = (high - self._low).tolist()
        self.bins = min(int(length_m / max(_BIN_M, view.m_per_px)), _MOST_BINS)
        if self.bins < _FEWEST_BINS or min(length_m, breadth_m) < _SMALLEST_M:
            self.bins = 0
            return
        self.bin_m, self.breadth_m = length_m / self.bins, breadth_m
        self._halvings = max(int(math.log2(self.bin_m / view.m_per_px)), 0)
        scale = 2**self._halvings
        columns = STRIPS * max(min(round(breadth_m / STRIPS / view.m_per_px / scale), _MOST_COLUMNS), 1)
        nodes = np.stack(np.meshgrid(*np.linspace(self._low, high, _NODES).T, indexing="ij"), axis=-1)
        pixels = np.nan_to_num(view.to_pixels(nodes)).clip(0, (width - 1, height - 1))
        corner = pixels.min(axis=(0, 1)).astype(int)
        size = np.maximum((pixels.max(axis=(0, 1)).astype(int) + 1 - corner) // scale, 1) * scale
        self._crop = np.s_[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
        down, across = _between(self.bins), _between(columns)
        x, y = ((down @ axis @ across.T).astype(np.float32) for axis in ((pixels - corner + 0.5) / scale - 0.5).T.mT)
        self._whole, self._fraction = cv2.convertMaps(x, y, cv2.CV_16SC2)

    def profiles(self, image: Pixels) -> Profiles:
        """The logarithm of the brightness, by strip and bin."""
        small: cv2.typing.MatLike = image[self._crop]
        for _ in range(self._halvings):  # OpenCV halves many times faster than it shrinks by any other factor
            size = max(small.shape[1] // 2, 1), max(small.shape[0] // 2, 1)
            small = cv2.resize(small, size, interpolation=cv2.INTER_AREA)
        unrolled = cv2.remap(small, self._whole, self._fraction, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        means = cv2.reduce(unrolled.reshape(self.bins * STRIPS, -1), 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
        return np.ascontiguousarray(np.log(means.reshape(self.bins, STRIPS).T + _BLACK), np.float32)

    def blurred(self, profiles: Profiles, sigma_bins: float) -> Profiles:
        return np.asarray(cv2.GaussianBlur(profiles, (2 * math.ceil(3 * sigma_bins) + 1, 1), sigma_bins), np.float32)

    def pixels(self, bins: list[float]) -> list[tuple[float, float]]:
        """Where those bins cross the middle of the strips."""
        lining = self._low + np.array([((at + 0.5) * self.bin_m, self.breadth_m / 2) for at in bins]).reshape(-1, 2)
        found = self._view.to_pixels(lining).round(2).tolist() if bins else []
        return [(x, y) for x, y in found if math.isfinite(x + y)]


def _inside(view: View, width: int, height: int) -> tuple[Points, Points]:
    """The corners of a rectangle of lining that the frame holds whole, however the camera is turned."""
    size = np.array([width - 1, height - 1])
    ring = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * size
    middle = view.to_lining(size[None] / 2)[0]
    border = view.to_lining(np.linspace(ring[:-1], ring[1:], 49)) - middle
    half_m = np.abs(border[0, :, 1]).min() * _ROUND_SHARE
    along_m = border[np.abs(border[..., 1]) <= half_m][:, 0]
    behind_m, ahead_m = along_m[along_m < 0], along_m[along_m > 0]
    if not (behind_m.size and ahead_m.size):
        return middle, middle
    return np.add(middle, (behind_m.max(), -half_m)), np.add(middle, (ahead_m.min(), half_m))


def _between(cells: int) -> Points:
    """The weights that interpolate the nodes to the middles of that many cells."""
    places = (np.arange(cells) + 0.5) / cells * (_NODES - 1)
    weights: Points = np.maximum(1 - np.abs(places[:, None] - np.arange(_NODES)), 0)
    return weights
