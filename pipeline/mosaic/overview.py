"""The whole run as one coarse picture, made from the thumbnails in the result. No frame is read."""

import math
from collections import defaultdict

import cv2
import numpy as np

from calibration.tunnel import Points
from pipeline.mosaic.footprints import Footprints
from pipeline.mosaic.reducing import averaged, finer, halved, level_for
from rig.devices import Pixels

_MOST_PIXELS = 64e6


def thumbnail_m_per_px(footprints: Footprints) -> float:
    frame = footprints.frames[0]
    return footprints.survey.view(frame).m_per_px * frame.width / len(footprints.glimpses[0].pixels[0])


class Overview:
    """Its own rows run along the track, so that each frame's share of it is one block of memory."""

    def __init__(self, footprints: Footprints) -> None:
        self.frames = len(footprints.boxes)
        self._low, high = footprints.bounds
        self._m_per_px = max(thumbnail_m_per_px(footprints), math.sqrt(np.prod(high - self._low) / _MOST_PIXELS))
        self._levels = {0: np.zeros(np.ceil((high - self._low) / self._m_per_px).astype(int), np.uint8)}
        lanes: defaultdict[tuple[bool, int, int, int, float], list[int]] = defaultdict(list)
        for index, frame, glimpse in zip(range(self.frames), footprints.frames, footprints.glimpses, strict=False):
            good = glimpse.quality.flaw(None) is None
            lanes[good, frame.camera, frame.width, frame.height, frame.shift_m[1]].append(index)
        for lane in sorted(lanes):  # poor frames first, so that a good second pass covers them
            self._paint(footprints, lanes[lane])

    def whole(self, width: int, height: int) -> Pixels:
        """Stretched to fit."""
        image = self._levels[0]
        while len(image) > 4 * width:
            image = np.asarray(cv2.resize(image, None, fx=1, fy=0.5), np.uint8)
        fitted = averaged(image, height, min(width, len(image)))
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

    def _level(self, level: int) -> Pixels:
        if level not in self._levels:
            self._levels[level] = halved(self._level(level - 1))
        return self._levels[level]

    def _paint(self, footprints: Footprints, lane: list[int]) -> None:
        """The frames of a lane differ only in how far along they lie. Each row takes the nearest."""
        image, step_m = self._levels[0], self._m_per_px
        lane = [lane[at] for at in np.argsort(footprints.boxes[lane, 0, 0], kind="stable").tolist()]
        frame, (low, high) = footprints.frames[lane[0]], footprints.boxes[lane[0]]
        left, right = np.rint((np.array([low[1], high[1]]) - self._low[1]) / step_m).astype(int)
        length = max(math.ceil((high[0] - low[0]) / step_m), 1)
        if right <= left:
            return
        along_m = low[0] + (np.arange(length) + 0.5) * step_m
        round_m = self._low[1] + (np.arange(left, right) + 0.5) * step_m
        pixels = footprints.survey.to_pixels(frame, np.stack(np.meshgrid(along_m, round_m, indexing="ij"), axis=-1))
        height, width = footprints.glimpses[lane[0]].pixels.shape
        cells = np.floor((np.nan_to_num(pixels, nan=-9) + 0.5) * (width / frame.width, height / frame.height))
        inside = ((cells >= 0) & (cells < (width, height))).all(axis=-1)
        joined = b"".join([footprints.glimpses[index].thumbnail for index in lane])
        thumbnails = np.frombuffer(joined, np.uint8).reshape(len(lane), -1)
        blocks = thumbnails.take(np.where(inside, cells @ (1, width), 0).astype(int), axis=1) * inside.view(np.uint8)
        if any((optics := footprints.survey.manifest.config.cameras[frame.camera]).flat):
            blocks = np.minimum(blocks * optics.gain(np.nan_to_num(pixels)).astype(np.float32), 255).astype(np.uint8)
        starts = (footprints.boxes[lane, 0, 0] - self._low[0]) / step_m
        rows = np.arange(max(int(starts[0]), 0), min(int(starts[-1]) + length + 1, len(image)))
        nearest = np.searchsorted((starts[1:] + starts[:-1] + length) / 2, rows + 0.5)
        within = np.floor(rows + 0.5 - starts[nearest]).astype(int)
        strip = blocks.reshape(-1, right - left).take(nearest * length + within.clip(0, length - 1), axis=0)
        strip[(within < 0) | (within >= length)] = 0
        np.copyto(image[rows[0] : rows[-1] + 1, left:right], strip, where=strip > 0)
