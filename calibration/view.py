"""What a camera sees: pixels to the unrolled lining and back.

Pixels are (x, y), with (0, 0) at the centre of the top left one. x runs clockwise round the ring
and y runs in the direction of travel. Lining points here are relative to the vehicle: `along` is
ahead of its reference point, and `round` is clockwise as seen facing the direction of travel.
"""

import math
from typing import Annotated, Protocol

import cv2
import msgspec
import numpy as np

from calibration.gauge import Gauge
from calibration.settings import Finite, Settings
from calibration.tunnel import Points, Tunnel

MAX_SIDE_PX = 16384

Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE_PX)]

# Eight of these, overlapping by a tenth, cover 270°.
REFERENCE_FIELD_DEG = 37.0


class Optics(Settings, frozen=True):
    """One camera's sensor, lens and mounting."""

    width: Side = 4096
    height: Side = 2168
    field_deg: Annotated[float, msgspec.Meta(gt=0.5, lt=150)] = REFERENCE_FIELD_DEG
    distortion: tuple[Finite, Finite, Finite, Finite, Finite] = (0.0, 0.0, 0.0, 0.0, 0.0)
    angle_deg: Annotated[float, msgspec.Meta(ge=-360, le=360)] = 0.0
    tilt_deg: Annotated[float, msgspec.Meta(ge=-45, le=45)] = 0.0
    roll_deg: Annotated[float, msgspec.Meta(ge=-180, le=180)] = 0.0
    right_m: Finite = 0.0
    up_m: Finite = 0.0
    ahead_m: Finite = 0.0
    gauge: Gauge = Gauge()

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.field_deg) / 2)


class View(Protocol):
    @property
    def m_per_px(self) -> float:
        """The scale at the middle of the image."""

    def to_lining(self, pixels: Points) -> Points: ...

    def to_pixels(self, lining: Points) -> Points: ...


class BoreView:
    """A pinhole camera with OpenCV's lens distortion, anywhere inside a circular bore."""

    def __init__(self, optics: Optics, tunnel: Tunnel) -> None:
        self.optics = optics
        self._radius_m = tunnel.radius_m
        self._angle = math.radians(math.remainder(optics.angle_deg, 360))
        self._position = np.array([optics.right_m, optics.ahead_m, optics.up_m])
        self._rotation = (
            _turn(1, self._angle) @ _turn(0, -math.radians(optics.tilt_deg)) @ _turn(2, math.radians(optics.roll_deg))
        )
        self._centre_px = np.array([optics.width - 1, optics.height - 1]) / 2
        self._distortion = np.array(optics.distortion)
        above, below = self.to_lining(self._centre_px + np.array([[0, -0.5], [0, 0.5]]))
        self.m_per_px = float(np.linalg.norm(below - above))

    def to_lining(self, pixels: Points) -> Points:
        plane = (np.reshape(pixels, (-1, 2)) - self._centre_px) / self.optics.focal_px
        if self._distortion.any():
            plane = cv2.undistortPoints(plane[:, None], np.eye(3), self._distortion).reshape(-1, 2)
        rays = np.column_stack([plane, np.ones(len(plane))]) @ self._rotation.T
        across, origin = rays[:, ::2], self._position[::2]
        a, b, c = (across**2).sum(axis=1), across @ origin, origin @ origin - self._radius_m**2
        right, ahead, up = (self._position + rays * ((np.sqrt(b * b - a * c) - b) / a)[:, None]).T
        # Unwrapped about the camera's own direction, so that a view of the invert has no seam in it.
        angle = (np.arctan2(right, up) - self._angle + math.pi) % math.tau - math.pi + self._angle
        return np.column_stack([ahead, angle * self._radius_m]).reshape(np.shape(pixels))

    def to_pixels(self, lining: Points) -> Points:
        """Points behind the camera come back as NaN."""
        ahead, round_m = np.reshape(lining, (-1, 2)).T
        angle = round_m / self._radius_m
        world = np.column_stack([self._radius_m * np.sin(angle), ahead, self._radius_m * np.cos(angle)])
        rays = (world - self._position) @ self._rotation
        rays[rays[:, 2] <= 0] = np.nan
        plane = rays[:, :2] / rays[:, 2:]
        if self._distortion.any():
            plane = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), np.eye(3), self._distortion)[0][:, 0]
        pixels: Points = plane * self.optics.focal_px + self._centre_px
        return pixels.reshape(np.shape(lining))


class FlatView:
    """A flat image of known scale, with `along` zero at its middle and `round` zero at its left edge."""

    def __init__(self, m_per_px: float, height: int) -> None:
        self.m_per_px = m_per_px
        self._origin_px = np.array([-0.5, (height - 1) / 2])

    def to_lining(self, pixels: Points) -> Points:
        lining: Points = (pixels - self._origin_px)[..., ::-1] * self.m_per_px
        return lining

    def to_pixels(self, lining: Points) -> Points:
        pixels: Points = lining[..., ::-1] / self.m_per_px + self._origin_px
        return pixels


def _turn(axis: int, angle: float) -> Points:
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * angle)[0], np.float64)
