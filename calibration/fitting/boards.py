"""Finds the corners of a chessboard or a ChArUco board in a photograph."""

import math
from collections.abc import Iterator
from itertools import product

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from calibration.errors import InputError
from calibration.tunnel import Points

Grey = NDArray[np.uint8]

# The chessboard search is slow on a large photograph, and fails where edges are many pixels wide.
_SEARCH_SIDES_PX = (1024, 2048)
_FEWEST_CORNERS = 12
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.001)


class Corners(msgspec.Struct, frozen=True):
    """The same corners on the board and in a photograph."""

    board_mm: Points
    pixels: Points


class Chessboard(msgspec.Struct, frozen=True):
    """Its size counts the inner corners, where four squares meet."""

    columns: int
    rows: int
    square_mm: float

    def find(self, image: Grey) -> Corners | None:
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        for factor in dict.fromkeys(math.ceil(max(image.shape) / side_px) for side_px in _SEARCH_SIDES_PX):
            small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            found, pixels = cv2.findChessboardCorners(small, (self.columns, self.rows), flags=flags)
            if found:
                board_mm = np.array(np.indices((self.columns, self.rows)).T.reshape(-1, 2) * self.square_mm, np.float64)
                return Corners(board_mm, _refined(image, (np.array(pixels, np.float64) + 0.5) * factor - 0.5, 0.3))
        return None


class Charuco(msgspec.Struct, frozen=True):
    """Its size counts the squares, as its makers do. Only part of it need be in view."""

    columns: int
    rows: int
    square_mm: float
    marker_mm: float
    dictionary: str

    def __post_init__(self) -> None:
        if self.marker_mm >= self.square_mm:
            raise InputError("A marker lies inside a square, so --marker-mm must be less than --square-mm.")
        if len(self._markers().bytesList) < self.columns * self.rows // 2:
            raise InputError(f"{self.dictionary} has too few markers for that board. Check --charuco and --board.")

    def find(self, image: Grey) -> Corners | None:
        for board in self._layouts():
            pixels, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(image)
            if ids is not None and len(ids) >= _FEWEST_CORNERS and not board.checkCharucoCornersCollinear(ids):
                board_mm = np.array(board.getChessboardCorners(), np.float64)[np.array(ids, int).ravel(), :2]
                clear = (1 - self.marker_mm / self.square_mm) / 2
                return Corners(board_mm, _refined(image, np.array(pixels, np.float64), 0.8 * clear))
        return None

    def _layouts(self) -> Iterator[cv2.aruco.CharucoBoard]:
        """Makers give the size either way round, and many still print the layout of OpenCV before 4.6."""
        for size, legacy in product([(self.columns, self.rows), (self.rows, self.columns)], [False, True]):
            board = cv2.aruco.CharucoBoard(size, self.square_mm, self.marker_mm, self._markers())
            board.setLegacyPattern(legacy)
            yield board

    def _markers(self) -> cv2.aruco.Dictionary:
        known = {name.removeprefix("DICT_").upper(): name for name in dir(cv2.aruco) if name.startswith("DICT_")}
        if not (name := known.get(self.dictionary.upper().removeprefix("DICT_"))):
            raise InputError(f"OpenCV has no dictionary {self.dictionary!r}. Give --charuco one such as 4X4_50.")
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, name))


def _refined(image: Grey, pixels: Points, reach: float) -> Points:
    """`reach` is the share of a square, round each corner, that holds no other edge."""
    pixels = pixels.reshape(-1, 2)
    square_px = KDTree(pixels).query(pixels, 2)[0][:, 1].min()
    half_px = int(np.clip(reach * square_px, 2, 30))
    refined = cv2.cornerSubPix(image, np.ascontiguousarray(pixels, np.float32), (half_px, half_px), (-1, -1), _UNTIL)
    return np.array(refined, np.float64).reshape(-1, 2)
