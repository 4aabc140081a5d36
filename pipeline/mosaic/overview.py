"""The whole run as one coarse picture, made from the thumbnails in the result. No frame is read."""

import math
import threading
from functools import cached_property

import cv2
import numpy as np

from calibration.tunnel import Points
from pipeline.mosaic.footprints import Footprints
from pipeline.mosaic.reducing import averaged, finer, halved, level_for
from pipeline.mosaic.thumbnails import laid_out, thumbnail_m_per_px
from rig.devices import Pixels

_MOST_PIXELS = 64e6
_STRETCHED_ROWS = 12_800
_GOLDEN = (math.sqrt(5) - 1) / 2


class Overview:
    """Its own rows run along the track, so that each frame's share of it is one block of memory."""

    def __init__(self, footprints: Footprints) -> None:
        self.frames = len(footprints.boxes)
        self._footprints = footprints
        self._bounds = self._low, high = footprints.bounds
        self._m_per_px = max(thumbnail_m_per_px(footprints), math.sqrt(np.prod(high - self._low) / _MOST_PIXELS))
        self._rows = math.ceil((high[0] - self._low[0]) / self._m_per_px)
        self._levels: list[Pixels] = []
        self._lock = threading.Lock()

    def whole(self, width: int, height: int) -> Pixels:
        """Stretched to fit."""
        fitted = averaged(self._sampled, height, min(width, len(self._sampled)))
        return np.asarray(cv2.resize(fitted.T.copy(), (width, height)), np.uint8)

    def picture(self, low: Points, m_per_px: float, width: int, height: int) -> Pixels:
        reduction = m_per_px / self._m_per_px
        level, size = level_for(reduction), finer(width, height, reduction)
        source_m = self._m_per_px * 2**level
        steps = np.array([width, height]) / size * m_per_px / source_m
        first = (low - self._low) / source_m + steps / 2 - 0.5
        # OpenCV warps nothing with a side over 32,767 px, so it is given only the rows in view.
        top, bottom = max(math.floor(first[0]), 0), max(math.ceil(first[0] + steps[0] * size[0]) + 1, 0)
        if not len(rows := self._level(level)[top:bottom]):
            return np.zeros((height, width), np.uint8)
        matrix = np.array([[0, steps[1], first[1]], [steps[0], 0, first[0] - top]])
        warped = cv2.warpAffine(rows, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return averaged(np.asarray(warped, np.uint8), width, height)

    @cached_property
    def _sampled(self) -> Pixels:
        """Of a long run, only some rows. Evenly spaced ones would beat with the frames' pitch."""
        if self._rows <= _STRETCHED_ROWS:
            return self._level(0)
        numbers = np.arange(_STRETCHED_ROWS)
        rows = (numbers + numbers * _GOLDEN % 1) * (self._rows / _STRETCHED_ROWS)
        return laid_out(self._footprints, self._bounds, self._m_per_px, rows.astype(np.intp))

    def _level(self, level: int) -> Pixels:
        with self._lock:
            if not self._levels:
                self._levels.append(laid_out(self._footprints, self._bounds, self._m_per_px, np.arange(self._rows)))
            while len(self._levels) <= level:
                self._levels.append(halved(self._levels[-1]))
            return self._levels[level]
