"""OpenCV's model of a lens: a pinhole, with the distortion k1, k2, p1, p2, k3."""

import math
from functools import cached_property

import cv2
import numpy as np

from calibration.tunnel import Points

# OpenCV's default of five rounds leaves tenths of a pixel in the corners of a wide lens.
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
_FURTHEST = 5.0  # focal lengths from the middle


class Lens:
    """Between pixels and the plane that lies one unit in front of the camera."""

    def __init__(self, focal_px: Points, centre_px: Points, distortion: Points) -> None:
        self.focal_px, self.centre_px, self.distortion = focal_px, centre_px, distortion
        self.matrix: Points = np.vstack([np.column_stack([np.diag(focal_px), centre_px]), (0, 0, 1)])
        self._distorts = distortion.any()

    def to_plane(self, pixels: Points) -> Points:
        if self._distorts and len(pixels):
            seen = np.ascontiguousarray(pixels[:, None], np.float64)
            pixels = np.asarray(cv2.undistortImagePoints(seen, self.matrix, self.distortion, None, _UNTIL), np.float64)
        return (pixels.reshape(-1, 2) - self.centre_px) / self.focal_px

    def to_pixels(self, plane: Points) -> Points:
        if self._distorts:
            # cv2.projectPoints would bring points from far outside the field back into the image.
            beyond = np.maximum(np.hypot(*plane.T) / self._fold, 1)
            k1, k2, p1, p2, k3 = self.distortion
            x, y = plane.T / beyond
            r2 = x * x + y * y
            radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3)) + 2 * (p1 * y + p2 * x)
            plane = np.column_stack([x * radial + p2 * r2, y * radial + p1 * r2]) * beyond[:, None]
        return plane * self.focal_px + self.centre_px

    @cached_property
    def _fold(self) -> float:
        """The radius at which the polynomial turns back."""
        k1, k2, _, _, k3 = self.distortion
        roots = np.roots([7 * k3, 5 * k2, 3 * k1, 1])
        return math.sqrt(roots.real[(roots.imag == 0) & (roots.real > 0)].min(initial=_FURTHEST**2))
