"""What people draw. Positions are in pixels, with (0, 0) at the top left corner of the top left one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from models.errors import ModelInputError
from models.images import Grey

FARTHEST_PX = 1e6
Coordinate = Annotated[float, msgspec.Meta(ge=-FARTHEST_PX, le=FARTHEST_PX)]
Point = tuple[Coordinate, Coordinate]

LINE_WIDTH_PX = 3
_SUBPIXEL_BITS = 4


class Shape(Protocol):
    def draw(self, mask: Grey) -> None:
        """Sets its pixels to 1."""


class Polygons(msgspec.Struct, frozen=True):
    """`relative` positions are fractions of the image's width and height."""

    rings: Sequence[Sequence[Point]]
    relative: bool = False

    def draw(self, mask: Grey) -> None:
        # One at a time, or their overlaps would cancel.
        for ring in self.rings:
            points = np.array(ring) * (mask.shape[::-1] if self.relative else 1)
            cv2.fillPoly(mask, [_fixed_point(points)], (1,), shift=_SUBPIXEL_BITS)


class Line(msgspec.Struct, frozen=True):
    points: Sequence[Point]

    def draw(self, mask: Grey) -> None:
        line = np.zeros_like(mask)
        path = _fixed_point(np.array([self.points[0], *self.points]))
        cv2.polylines(line, [path], False, (1,), shift=_SUBPIXEL_BITS)
        mask[cv2.dilate(line, np.ones((LINE_WIDTH_PX, LINE_WIDTH_PX), np.uint8)) > 0] = 1


class Rectangle(msgspec.Struct, frozen=True):
    """It says where a thing is, but not which pixels are part of it."""

    corners: Sequence[Point]
    relative: bool = False

    def draw(self, mask: Grey) -> None:
        corners = np.rint(np.array(self.corners) * (mask.shape[::-1] if self.relative else 1)).astype(int)
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
        mask[max(top, 0) : max(bottom, top + 1, 0), max(left, 0) : max(right, left + 1, 0)] = 1


class Patch(msgspec.Struct, frozen=True):
    """Pixels painted with a brush, or chosen by a tool."""

    pixels: Grey
    corner: Point

    def draw(self, mask: Grey) -> None:
        shift = np.column_stack([np.eye(2), np.floor(self.corner)])
        mask[cv2.warpAffine(self.pixels, shift, mask.shape[::-1], flags=cv2.INTER_NEAREST) > 0] = 1


class RunLengths(msgspec.Struct, frozen=True):
    """COCO's encoding of a mask, as numbers or packed into text."""

    counts: str | Sequence[int]
    file: Path

    def draw(self, mask: Grey) -> None:
        try:
            from pycocotools import mask as coco
        except ImportError as error:
            raise ModelInputError(f"{self.file}: RLE needs pycocotools. Install tunnelrig's train extra.") from error
        encoded: Any = {"counts": self.counts, "size": mask.shape}
        try:
            encoded = encoded if isinstance(self.counts, str) else coco.frPyObjects(encoded, *mask.shape)
            mask |= coco.decode(encoded)
        except (ValueError, OverflowError) as error:
            raise ModelInputError(f"{self.file}: an RLE mask doesn't fit its image. Export it again.") from error


def pairs(numbers: Sequence[float]) -> list[Point]:
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _fixed_point(points: NDArray[np.float64]) -> NDArray[np.int32]:
    """OpenCV puts whole numbers at the centres of pixels."""
    return np.asarray(np.rint((points - 0.5) * (1 << _SUBPIXEL_BITS)), np.int32)
