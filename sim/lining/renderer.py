"""What one camera of the rig sees of a lining."""

import math
import struct
import zlib
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from calibration.view import BoreView
from sim.lining.canvas import CELL_PX, Canvas, Window, spread
from sim.lining.chance import Topic
from sim.lining.lining import Lining
from sim.lining.region import Region
from sim.lining.sensor import read_out

# A frame is painted in windows small enough to stay in the processor's cache.
WINDOW_PX = 560
FLASH_JITTER = 0.02
# The flash loses this share of its light between the middle of the frame and a corner.
FALL_OFF = 0.4


class Renderer:
    def __init__(self, lining: Lining, view: BoreView, noisiness: float = 1.0) -> None:
        self._noisiness = noisiness
        self._lining = lining
        optics = view.optics
        self._shape = (optics.height, optics.width)
        self._windows = [
            Window(view, left, top, width, height)
            for top, height in _split(optics.height)
            for left, width in _split(optics.width)
        ]
        corners = np.concatenate([window.corners.reshape(-1, 2) for window in self._windows])
        self._seen = Region.around(
            corners, lining.tunnel.circumference_m, max(window.slack_m for window in self._windows)
        )
        # Cameras that fire together must not share their noise.
        self._camera = zlib.crc32(struct.pack("<3d", optics.angle_deg, optics.ahead_m, optics.tilt_deg))
        rng = lining.scenery.dice.rng(Topic.SHOT, self._camera)
        self._half_size_px = np.array([optics.width, optics.height]) / 2
        self._hot_spot_px = self._half_size_px * rng.uniform(0.85, 1.15, 2)
        self._grey_level = lining.scenery.grey_level * rng.uniform(0.95, 1.05)

    def frame(self, along_m: float, shot: int, into: NDArray[np.uint8] | None = None) -> NDArray[np.uint8]:
        """The image with the vehicle at `along_m`. `shot` seeds the noise and the flash's strength."""
        image = np.empty(self._shape, np.uint8) if into is None else into
        if image.shape != self._shape or image.dtype != np.uint8:
            raise ValueError(f"`into` must be uint8 of shape {self._shape}, not {image.dtype} {image.shape}")
        scenery = self._lining.scenery
        region = replace(self._seen, along_m=self._seen.along_m + along_m)
        scene, cracks = scenery.scene(region), self._lining.cracks(region)
        rng = scenery.dice.rng(Topic.SHOT, self._camera, shot)
        grey_level = self._grey_level * (1 + rng.normal(0, FLASH_JITTER))
        for window in self._windows:
            canvas = Canvas(window, along_m, region.circumference_m)
            scenery.paint_concrete(canvas)
            scene.paint_under(canvas)
            cracks.paint(canvas)
            scene.paint_over(canvas)
            canvas.image *= spread(self._flash(window.corners_px) * grey_level)
            image[window.place] = read_out(rng, canvas.image[window.crop], self._noisiness)
        return image

    def _flash(self, pixels: Points) -> Points:
        squared = ((pixels - self._hot_spot_px) ** 2).sum(axis=-1) / (self._half_size_px**2).sum()
        return np.asarray((1 - FALL_OFF) ** np.minimum(squared, 1.5), np.float64)


def _split(side_px: int) -> list[tuple[int, int]]:
    """The start and size of each of a few nearly equal parts."""
    step = math.ceil(side_px / math.ceil(side_px / WINDOW_PX) / CELL_PX) * CELL_PX
    return [(start, min(step, side_px - start)) for start in range(0, side_px, step)]
