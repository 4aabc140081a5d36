"""A second look at the pictures. A model misses a faint crack on one night and finds it on the next, so nothing is
called new, longer or not found until the other survey's pixels have been seen to lack it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points
from pipeline.comparing.shapes import STEP_M, Shape, evenly
from pipeline.handover.photographs import readable
from pipeline.mosaic import Mosaic

_PIECE_M = 0.08
_MOST_PIECES = 8
_SEARCH_M = 0.016
_RIM_PX, _SURROUND_PX, _SLACK_PX = 32, 31, 2
_LEAST_CONTRAST, _GRAIN = 0.015, 0.05  # of the concrete's brightness
_SAME_CONTRAST = 0.55
_AREA_PX, _AREA_SEARCH_PX = 64, 8
_SHADE, _CHANGED_SHARE = 0.15, 0.15


def lacking_share(points: Points, shift_m: Points, own: Mosaic, other: Mosaic) -> float | None:
    """How much of a crack's points the other pictures lack. None if the pictures can't tell."""
    breaks = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > 2 * STEP_M) + 1
    pieces = [
        piece
        for line in np.split(points, breaks)
        for piece in np.array_split(line, max(round(len(line) * STEP_M / _PIECE_M), 1))
        if len(piece) * STEP_M >= _PIECE_M / 4
    ]
    chosen = pieces[:: 1 + (len(pieces) - 1) // _MOST_PIECES] if pieces else []
    judged = [(lacks, len(piece)) for piece in chosen if (lacks := _lacks(piece, shift_m, own, other)) is not None]
    return sum(lacks * count for lacks, count in judged) / sum(count for _, count in judged) if judged else None


def looks_the_same(area: Shape, shift_m: Points, own: Mosaic, other: Mosaic) -> bool | None:
    """Whether a patch is as light and dark in both surveys. None if the pictures can't tell."""
    m_per_px = float(area.size.max()) / _AREA_PX
    if m_per_px < own.m_per_px or not (readable(own, area.centre) and readable(other, area.centre + shift_m)):
        return None
    size, margin = np.maximum(area.size / m_per_px, 1).astype(int) + 2 * _AREA_SEARCH_PX, _AREA_SEARCH_PX * m_per_px
    seen = _shades(own, area.low - margin, m_per_px, size)
    around = _shades(other, area.low + shift_m - 2 * margin, m_per_px, size + 2 * _AREA_SEARCH_PX)
    left, top = cv2.minMaxLoc(cv2.matchTemplate(around, seen, cv2.TM_CCOEFF))[3]
    change = seen - around[top : top + size[1], left : left + size[0]]
    inside = np.pad(np.ones(size[::-1] - 2 * _AREA_SEARCH_PX, bool), _AREA_SEARCH_PX)
    return bool((np.abs(change[inside] - np.median(change[~inside])) > _SHADE).mean() < _CHANGED_SHARE)


def _shades(mosaic: Mosaic, low: Points, m_per_px: float, size: NDArray[np.int64]) -> NDArray[np.float32]:
    picture = mosaic.picture(low, m_per_px, *size.tolist()).astype(np.float32)
    return np.log(cv2.GaussianBlur(picture, (0, 0), 1.5) + 10, dtype=np.float32)


def _lacks(piece: Points, shift_m: Points, own: Mosaic, other: Mosaic) -> bool | None:
    if not (readable(own, piece[0]) and readable(other, piece[0] + shift_m)):
        return None
    m_per_px = max(own.m_per_px, other.m_per_px)
    low, search_px = piece.min(axis=0) - _RIM_PX * m_per_px, round(_SEARCH_M / m_per_px)
    size = np.ceil(np.ptp(piece, axis=0) / m_per_px).astype(int) + 2 * _RIM_PX
    places = (evenly(piece, min(m_per_px, STEP_M)) - low) / m_per_px - 0.5
    seen = _darkness(own, low, m_per_px, size)
    if (contrast := _contrast(seen, places)) < _LEAST_CONTRAST:
        return None  # the line was drawn across a cable or a pocket
    around = _darkness(other, low + shift_m - search_px * m_per_px, m_per_px, size + 2 * search_px)
    # The concrete's own grain finds the very same place, so that no other line nearby passes for this one.
    fit = cv2.matchTemplate(around.clip(-_GRAIN, _GRAIN), seen.clip(-_GRAIN, _GRAIN), cv2.TM_CCOEFF)
    return _contrast(around, places + cv2.minMaxLoc(fit)[3]) < _SAME_CONTRAST * contrast


def _darkness(mosaic: Mosaic, low: Points, m_per_px: float, size: NDArray[np.int64]) -> NDArray[np.float32]:
    """How much darker than its surroundings each pixel is."""
    picture = mosaic.picture(low, m_per_px, *size.tolist())
    # A median, unlike a mean, doesn't make a dark line of the edge of a joint or a cable.
    around = cv2.medianBlur(picture, _SURROUND_PX).astype(np.float32) + 1
    darkness = 1 - (cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8) + 1) / around
    return darkness.clip(-1, 1).astype(np.float32)


def _contrast(darkness: NDArray[np.float32], places: Points) -> float:
    """The median along the line, so that one which only crosses something dark gains nothing by it."""
    offsets, (columns, rows) = np.arange(-_SLACK_PX, _SLACK_PX + 1), places.round().astype(int).T
    return float(np.median(darkness[(rows + offsets[:, None])[:, None], columns + offsets[:, None]], axis=-1).max())
