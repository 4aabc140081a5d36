"""A random camera for one training tile: its pose, light and faults."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from calibration.tunnel import Points
from sim.lining.canvas import BLUR_PX, Canvas, spread
from sim.lining.chance import either_sign, log_uniform
from sim.lining.sensor import noise_levels, read_out

TILE_PX = 512
MIDDLE_PX = (TILE_PX - 1) / 2


def choose_m_per_px(rng: Generator) -> float:
    """Mostly the reference rig's scale."""
    return (rng.uniform(0.38, 0.52) if rng.random() < 0.6 else log_uniform(rng, 0.3, 3)) / 1000


class TileView:
    """A flat view about `centre`, often square to the ring as the rig's are, and otherwise at any angle."""

    def __init__(self, rng: Generator, centre: Points, m_per_px: float) -> None:
        self.m_per_px = m_per_px
        self._centre = centre
        square = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.015)
        angle = square if rng.random() < 0.5 else rng.uniform(0, math.tau)
        cos, sin = math.cos(angle), math.sin(angle)
        self._turn = np.array([[cos, sin], [-sin, cos]]) * [1, either_sign(rng)]

    def to_lining(self, pixels: Points) -> Points:
        return np.asarray((pixels - MIDDLE_PX) @ self._turn * self.m_per_px + self._centre, np.float64)

    def to_pixels(self, lining: Points) -> Points:
        flat = (lining.reshape(-1, 2) - self._centre) @ self._turn.T
        return np.asarray(flat / self.m_per_px + MIDDLE_PX, np.float64).reshape(lining.shape)


@dataclass(frozen=True)
class Exposure:
    grey_level: float
    contrast: float
    defocus_px: float
    noisiness: float
    jpeg_quality: int | None

    @staticmethod
    def choose(rng: Generator) -> Exposure:
        return Exposure(
            grey_level=rng.uniform(95, 165) if rng.random() < 0.6 else rng.uniform(45, 205),
            contrast=1.0 if rng.random() < 0.5 else log_uniform(rng, 0.6, 1.4),
            defocus_px=0.0 if rng.random() < 0.55 else log_uniform(rng, 0.4, 1.4),
            noisiness=1.0 if rng.random() < 0.4 else log_uniform(rng, 0.3, 2.5),
            jpeg_quality=int(rng.integers(45, 96)) if rng.random() < 0.3 else None,
        )

    def signal_to_noise(self, width_px: float, darkness: float, tone: float, texture: float) -> float:
        """At the middle of a line, on a surface whose mean is `tone` and deviation `texture`."""
        blur_px = math.hypot(BLUR_PX, self.defocus_px)
        depth = darkness * tone * math.erf(width_px / (math.sqrt(8) * blur_px))
        sensor = noise_levels(self.grey_level * tone) * self.noisiness / (self.grey_level * self.contrast)
        return depth / math.hypot(sensor, texture * BLUR_PX / blur_px)

    def develop(self, rng: Generator, canvas: Canvas) -> NDArray[np.uint8]:
        image = canvas.image
        if self.defocus_px:
            image = np.asarray(cv2.GaussianBlur(image, (0, 0), self.defocus_px), np.float32)
        if self.contrast != 1:
            image = np.asarray(np.maximum(image, 0.01) ** self.contrast, np.float32)
        slope = (canvas.window.corners_px / TILE_PX - 0.5) @ rng.normal(0, 0.18, 2)
        grey = read_out(rng, image * spread(self.grey_level * np.exp(slope)), self.noisiness)
        if self.jpeg_quality is None:
            return grey
        coded = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
        return np.asarray(cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE), np.uint8)
