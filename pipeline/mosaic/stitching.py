"""Projects frames onto the lining. Where they overlap, a point comes from the one whose edge is farthest from it."""

import threading

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.mosaic.footprints import Footprints
from pipeline.mosaic.overview import Overview
from pipeline.mosaic.reducing import ReducedFrames, averaged, finer, level_for
from pipeline.mosaic.thumbnails import thumbnail_m_per_px
from pipeline.register.result import Result
from rig.devices import Pixels

_GRID_PX = 16  # the projection is exact this often, and straight between
_GAIN_PX = 4
_THUMBNAIL_ZOOM = 2.5  # any closer, and frames are read
_POOR_SHARE = 1e-3


class _Part(msgspec.Struct, frozen=True):
    """For each pixel of a window on the picture: where one frame has it, and how well. Below 0 it isn't shown."""

    index: int
    window: tuple[slice, slice]
    places: NDArray[np.float32]
    merit: NDArray[np.float32]


class Mosaic:
    """In a picture, distance along the track runs to the right and `round` runs down. Black was not imaged.

    Once it is made, any thread may ask for pictures. Those of one place are quickest when asked for together.
    """

    def __init__(self, result: Result) -> None:
        self.footprints = Footprints(result)
        self.frames = ReducedFrames(result.run())
        self._overview: Overview | None = None
        self._lock = threading.Lock()

    @property
    def m_per_px(self) -> float:
        """The frames' own scale."""
        frames = self.footprints.frames
        return self.footprints.survey.view(min(frames[:64], key=lambda f: f.camera)).m_per_px if frames else 0.001

    @property
    def rough_m_per_px(self) -> float:
        """A scale at which pictures come at once, as no frame is read."""
        return thumbnail_m_per_px(self.footprints) if self.footprints.frames else self.m_per_px

    def picture(self, low: Points, m_per_px: float, width: int, height: int, tile: bool = False) -> Pixels:
        """`low` is the lining point at the top left corner.

        It comes from one frame if one shows it all. A `tile` doesn't, since its seams must match its neighbours'.
        """
        low = np.asarray(low, float)
        if not len(self.footprints.boxes):
            return np.zeros((height, width), np.uint8)
        if m_per_px * _THUMBNAIL_ZOOM > self.rough_m_per_px:
            return self._far().picture(low, m_per_px, width, height)
        reduction = m_per_px / self.m_per_px
        size, extent_m = finer(width, height, reduction), np.array([width, height]) * m_per_px
        parts = [
            part
            for index, turns_m in self.footprints.touching(low, low + extent_m)
            if (part := self._part(index, low - turns_m, extent_m / size, size))
        ]
        good = [part for part in parts if self.footprints.glimpses[part.index].quality.flaw(None) is None]
        if not tile and (whole := [each for each in good if each.merit.shape == size[::-1] and each.merit.min() >= 0]):
            parts = [max(whole, key=lambda part: float(part.merit.min()))]
        return averaged(self._stitched(parts, size, level_for(reduction)), width, height)

    def overview(self, width: int, height: int) -> Pixels:
        """All that lies within `footprints.bounds`, stretched to fit."""
        return self._far().whole(width, height) if len(self.footprints.boxes) else np.zeros((height, width), np.uint8)

    def _far(self) -> Overview:
        with self._lock:
            if self._overview is None or self._overview.frames < len(self.footprints.boxes):
                self._overview = Overview(self.footprints)
            return self._overview

    def _part(self, index: int, low: Points, steps_m: Points, size: tuple[int, int]) -> _Part | None:
        frame, edges = self.footprints.frames[index], (self.footprints.boxes[index] - low) / steps_m
        (left, top), (right, bottom) = np.clip([np.floor(edges[0]), np.ceil(edges[1])], 0, size).astype(int).tolist()
        if left >= right or top >= bottom:
            return None
        # Enlarging the grid puts each of its points in the middle of a cell, so it starts a cell early.
        columns, rows = (
            np.arange(start - _GRID_PX, stop + _GRID_PX, _GRID_PX) + _GRID_PX / 2
            for start, stop in ((left, right), (top, bottom))
        )
        grid = self.footprints.survey.to_pixels(frame, low + np.stack(np.meshgrid(columns, rows), axis=-1) * steps_m)
        enlarged = cv2.resize(np.nan_to_num(grid, nan=-1e6).astype(np.float32), None, fx=_GRID_PX, fy=_GRID_PX)
        places = np.asarray(enlarged[_GRID_PX:, _GRID_PX:][: bottom - top, : right - left], np.float32)
        across, down = (
            side / 2 - np.abs(places[..., axis] - (side - 1) / 2)
            for axis, side in enumerate((frame.width, frame.height))
        )
        merit = np.minimum(across, down)
        if self.footprints.glimpses[index].quality.flaw(None):
            merit *= _POOR_SHARE
        return _Part(index, (slice(top, bottom), slice(left, right)), places, merit)

    def _stitched(self, parts: list[_Part], size: tuple[int, int], level: int) -> Pixels:
        picture, best = np.zeros(size[::-1], np.uint8), np.zeros(size[::-1], np.float32)
        for part in parts:
            np.maximum(best[part.window], part.merit, out=best[part.window])
        for part in parts:
            if (owned := part.merit == best[part.window]).any():
                frame = self.footprints.frames[part.index]
                image, scale = self.frames.image(frame.camera, frame.trigger.number, level), np.full(2, 0.5**level)
                if image is None:  # damaged since it was analysed
                    image = self.footprints.glimpses[part.index].pixels
                    scale = np.divide(image.shape[::-1], (frame.width, frame.height))
                places = cv2.transform(part.places, np.column_stack([np.diag(scale), (scale - 1) / 2]))
                seen = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                if any((optics := self.footprints.survey.manifest.config.cameras[frame.camera]).flat):
                    gain = optics.gain(part.places[::_GAIN_PX, ::_GAIN_PX].astype(float)).astype(np.float32)
                    seen = cv2.multiply(seen, cv2.resize(gain, seen.shape[::-1]), dtype=cv2.CV_8U)
                np.copyto(picture[part.window], seen, where=owned)
        return picture
