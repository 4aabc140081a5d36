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
from calibration.lens import Lens
from calibration.settings import Finite, Settings
from calibration.tunnel import Points, Tunnel

MAX_SIDE_PX = 16384

Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE_PX)]
Weight = Annotated[float, msgspec.Meta(ge=-10, le=10)]

# Eight of these, overlapping by a tenth, cover 270°.
REFERENCE_FIELD_DEG = 37.0


class Optics(Settings, frozen=True):
    """One camera's sensor, lens, mounting and flash.

    `centre_shift_px` is the principal point less the image's middle, and `aspect` is fy / fx.
    `flat` weighs `flat_terms` to give the logarithm of the light on the sensor.
    """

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
    centre_shift_px: tuple[Finite, Finite] = (0.0, 0.0)
    aspect: Annotated[float, msgspec.Meta(ge=0.2, le=5)] = 1.0
    flat: tuple[Weight, Weight, Weight, Weight, Weight, Weight, Weight] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.field_deg) / 2)

    @property
    def middle_px(self) -> Points:
        return np.array([(self.width - 1) / 2, (self.height - 1) / 2])

    @property
    def lens_is_calibrated(self) -> bool:
        """No measurement of a real lens gives no distortion at all."""
        return any(self.distortion)

    def lens(self) -> Lens:
        focal_px = self.focal_px * np.array([1, self.aspect])
        return Lens(focal_px, self.middle_px + self.centre_shift_px, np.array(self.distortion, np.float64))

    def flat_terms(self, pixels: Points) -> Points:
        """1, x, y, x², xy, y² and r⁴, from the image's middle, in half diagonals."""
        x, y = np.moveaxis((pixels - self.middle_px) / (math.hypot(self.width, self.height) / 2), -1, 0)
        return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y, (x * x + y * y) ** 2], axis=-1)

    def gain(self, pixels: Points) -> Points:
        """What to multiply the grey levels at `pixels` by to undo the flash's fall-off. 1 until it is calibrated."""
        inside = np.clip(pixels, 0, 2 * self.middle_px)
        gain: Points = np.exp(-self.flat_terms(inside) @ np.array(self.flat))
        return gain


class View(Protocol):
    @property
    def m_per_px(self) -> float:
        """The scale at the middle of the image."""

    def to_lining(self, pixels: Points) -> Points: ...

    def to_pixels(self, lining: Points) -> Points: ...


class BoreView:
    """A camera anywhere inside the tunnel. `sign` is -1 when the vehicle faces decreasing chainage."""

    def __init__(self, optics: Optics, tunnel: Tunnel, sign: int = 1) -> None:
        self.optics = optics
        self._lens = optics.lens()
        self._outline = tunnel.outline(sign)
        self._place = np.array([optics.right_m, optics.up_m])
        self._eye = self._outline.eye(self._place)
        angle = math.radians(optics.angle_deg)
        self._rotation = (
            _turn(1, angle) @ _turn(0, -math.radians(optics.tilt_deg)) @ _turn(2, math.radians(optics.roll_deg))
        )
        half_m = self._outline.perimeter_m / 2
        middle_m = math.remainder(self._eye.hit(self._rotation[None, ::2, 2])[1][0], 2 * half_m)
        # Unwrapped about the camera's own direction, so that a view of the invert has no seam in it.
        self._seam_m = middle_m - half_m
        above, below = self.to_lining(optics.middle_px + np.array([[0, -0.5], [0, 0.5]]))
        self.m_per_px = float(np.linalg.norm(below - above))

    def to_lining(self, pixels: Points) -> Points:
        rays = self._lens.to_plane(np.reshape(pixels, (-1, 2))) @ self._rotation.T[:2] + self._rotation[:, 2]
        reach, round_m = self._eye.hit(rays[:, ::2])
        round_m = (round_m - self._seam_m) % self._outline.perimeter_m + self._seam_m
        return np.column_stack([self.optics.ahead_m + reach * rays[:, 1], round_m]).reshape(np.shape(pixels))

    def to_pixels(self, lining: Points) -> Points:
        """Points behind the camera, or behind a nearer part of the lining, come back as NaN."""
        ahead_m, round_m = np.reshape(lining, (-1, 2)).T
        across = self._outline.points(round_m) - self._place
        rays = np.column_stack([across[:, 0], ahead_m - self.optics.ahead_m, across[:, 1]]) @ self._rotation
        rays[(rays[:, 2] <= 0) | self._eye.hidden(across)] = np.nan
        return self._lens.to_pixels(rays[:, :2] / rays[:, 2:]).reshape(np.shape(lining))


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
