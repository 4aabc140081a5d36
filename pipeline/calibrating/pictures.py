"""The pieces of a calibration's picture. They are drawn with OpenCV, as the vehicle has no plotting library."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.tunnel import Points

Picture = NDArray[np.uint8]
Colour = tuple[int, int, int]

SUFFIX = ".residuals.png"
INK, FAINT, BLUE, ORANGE = (40, 40, 40), (205, 205, 205), (178, 114, 0), (0, 94, 213)

_MARGIN_PX, _CAPTION_PX = 12, 26
_SHIFT = 4  # bits of a pixel's fraction


def blank(width: float, height: float) -> Picture:
    return np.full((max(round(height), 1), max(round(width), 1), 3), 255, np.uint8)


def write(picture: Picture, text: str, x: float, y: float) -> None:
    cv2.putText(picture, text, (round(x), round(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.5, INK, 1, cv2.LINE_AA)


def lines(picture: Picture, paths: Points, colour: Colour) -> None:
    fixed = np.ascontiguousarray(np.rint(paths * 2**_SHIFT), np.int32)
    cv2.polylines(picture, list(fixed), False, colour, 1, cv2.LINE_AA, _SHIFT)


def pins(picture: Picture, places: Points, misses: Points, colour: Colour) -> None:
    """A dot at each place, with a line for its residual."""
    lines(picture, np.stack([places, places + misses], axis=1), colour)
    for place in np.rint(places).astype(int).tolist():
        cv2.circle(picture, place, 1, colour, -1, cv2.LINE_AA)


def captioned(picture: Picture, caption: str) -> Picture:
    framed = np.pad(picture, ((1, 1), (1, 1), (0, 0)), constant_values=FAINT[0])
    margins = ((_CAPTION_PX, _MARGIN_PX), (_MARGIN_PX, _MARGIN_PX), (0, 0))
    panel = np.pad(framed, margins, constant_values=255)
    write(panel, caption, _MARGIN_PX, _CAPTION_PX - 8)
    return panel


def save(path: Path, rows: Sequence[Sequence[Picture]]) -> None:
    """The panels of a row are equally high."""
    strips = [np.hstack(row) for row in rows]
    width = max(strip.shape[1] for strip in strips)
    page = np.vstack(
        [np.pad(each, ((0, 0), (0, width - each.shape[1]), (0, 0)), constant_values=255) for each in strips]
    )
    path.write_bytes(cv2.imencode(".png", page)[1].tobytes())
