"""A window of an image, with the place on the lining of each of its pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from calibration.view import View
from sim.lining.region import Region

Field = NDArray[np.float32]

CELL_PX = 16
BLUR_PX = 0.6
# Longer than any straight piece of a line.
NEAR_PX = 200


class Window:
    """Part of a view, rounded up to whole cells. Only the cells' corners go through the lens model."""

    def __init__(self, view: View, left: int, top: int, width: int, height: int) -> None:
        self.view = view
        self.origin_px = np.array([left, top])
        self.crop = np.s_[:height, :width]
        self.place = np.s_[top : top + height, left : left + width]
        x, y = (np.arange(0, side + CELL_PX, CELL_PX) - 0.5 for side in (width, height))
        self.shape = ((len(y) - 1) * CELL_PX, (len(x) - 1) * CELL_PX)
        self.corners_px: Points = np.stack(np.meshgrid(x + left, y + top), axis=-1)
        self.corners = view.to_lining(self.corners_px)
        # The furthest that a pixel can be from the nearest corner.
        self.slack_m = 0.75 * max(
            float(np.linalg.norm(np.diff(self.corners, axis=axis), axis=-1).max()) for axis in (0, 1)
        )


@dataclass(frozen=True, slots=True)
class Patch:
    """The pixels near one mark. `u` and `v` are metres along and across the mark from its centre."""

    image: Field
    grain: Field
    mottle: Field
    u: Field
    v: Field
    m_per_px: float


class Canvas:
    """Reflectance, where plain concrete is 1, with the vehicle at `along_m`.

    `grain` and `mottle` are noise of millimetre and centimetre size that is fixed to the lining.
    The concrete sets them, and marks borrow them to roughen their edges.
    """

    image: Field
    grain: Field
    mottle: Field

    def __init__(self, window: Window, along_m: float, circumference_m: float) -> None:
        self.window = window
        self.m_per_px = window.view.m_per_px
        self.along = window.corners[..., 0] + along_m
        self.round = window.corners[..., 1].copy()
        self._vehicle = np.array([along_m, 0.0])
        self.region = Region.around(window.corners + self._vehicle, circumference_m, window.slack_m / 2)

    def to_pixels(self, points: Points) -> Points:
        pixels: Points = self.window.view.to_pixels(points - self._vehicle) - self.window.origin_px
        return pixels

    def sees(self, points: Points, pixels: Points) -> NDArray[np.bool_]:
        """Whether each point is in or near the window, given where `to_pixels` put it.

        Far outside its field, a lens model can fold points back into the image. Those don't map back.
        """
        middle = np.array(self.window.shape[::-1]) / 2
        near = np.asarray((np.abs(pixels - middle) < middle + NEAR_PX).all(axis=1), np.bool_)
        if near.any():
            back = self.window.view.to_lining(pixels[near] + self.window.origin_px) + self._vehicle
            near[near] = np.abs(back - points[near]).max(axis=1) < self.window.slack_m
        return near

    def patch(self, u: Points, v: Points, half_length_m: float, half_width_m: float) -> Patch | None:
        """The cells that cover a rectangle, given each corner's coordinates from the rectangle's centre."""
        slack_m = self.window.slack_m
        near = (np.abs(u) < half_length_m + slack_m) & (np.abs(v) < half_width_m + slack_m)
        left, top, width, height = cv2.boundingRect(near.view(np.uint8))
        if not width:
            return None
        right, bottom = left + width, top + height
        left, top = max(left - 1, 0), max(top - 1, 0)
        corners = np.s_[top : bottom + 1, left : right + 1]
        pixels = np.s_[top * CELL_PX : bottom * CELL_PX, left * CELL_PX : right * CELL_PX]
        fields = self.image[pixels], self.grain[pixels], self.mottle[pixels]
        return Patch(*fields, spread(u[corners]), spread(v[corners]), self.m_per_px)


def spread(corners: Points | Field) -> Field:
    """Values at the corners of cells, interpolated to every pixel between them."""
    large = cv2.resize(corners.astype(np.float32), None, fx=CELL_PX, fy=CELL_PX)
    edge = CELL_PX // 2
    return np.asarray(large[edge:-edge, edge:-edge], np.float32)
