"""The crack card: bars of known width in two directions, between four markers that say where it lies."""

import math
from pathlib import Path

import cv2
import msgspec
import numpy as np

from calibration.tunnel import Points

PAGE_MM = (279.0, 210.0)  # fits both A4 and Letter
WIDTHS_MM = (0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0)
DICTIONARY = cv2.aruco.DICT_4X4_50

_MARKER_MM = 24.0
_MARKERS_AT_MM = ((12.0, 12.0), (243.0, 12.0), (243.0, 174.0), (12.0, 174.0))
_BAR_MM = 100.0
_PITCH_MM = 13.0
_SLANT = math.radians(5)  # so that a bar crosses the pixels at every offset, however squarely the card is held
_RULER_MM = 150
_TEXT = (
    (50, 18, "tunnelrig crack card. Print on matt paper at 100%, not fitted to the page."),
    (50, 26, "Hold it flat on the lining, and record it with the rig's own flash and focus."),
    (64, 196, f"The line above must measure {_RULER_MM} mm."),
)


class Bar(msgspec.Struct, frozen=True):
    """`ends_mm` are the two ends of its middle, from the page's top left."""

    width_mm: float
    ends_mm: Points

    def outline_mm(self) -> Points:
        along = self.ends_mm[1] - self.ends_mm[0]
        aside = np.array([-along[1], along[0]]) * self.width_mm / 2 / np.hypot(*along)
        return np.concatenate([self.ends_mm + aside, self.ends_mm[::-1] - aside])


def bars() -> list[Bar]:
    half = np.array([[-0.5], [0.5]]) * _BAR_MM * (math.cos(_SLANT), math.sin(_SLANT))
    places = (np.arange(len(WIDTHS_MM)) - (len(WIDTHS_MM) - 1) / 2) * _PITCH_MM
    upright = [Bar(mm, np.add(half[:, ::-1], (80 + at, 105))) for mm, at in zip(WIDTHS_MM, places, strict=True)]
    return upright + [Bar(mm, np.add(half, (205, 105 + at))) for mm, at in zip(WIDTHS_MM, places, strict=True)]


def marker_corners_mm(marker: int) -> Points | None:
    """Clockwise from the top left, as OpenCV gives them. None if the card has no such marker."""
    return _square(*_MARKERS_AT_MM[marker], _MARKER_MM) if marker < len(_MARKERS_AT_MM) else None


def ink_mm() -> list[Points]:
    """Everything black but the text, as polygons."""
    shapes = [bar.outline_mm() for bar in bars()]
    dictionary = cv2.aruco.getPredefinedDictionary(DICTIONARY)
    for marker, (left, top) in enumerate(_MARKERS_AT_MM):
        cells = cv2.aruco.generateImageMarker(dictionary, marker, dictionary.markerSize + 2)
        cell_mm = _MARKER_MM / len(cells)
        shapes += [_square(left + x * cell_mm, top + y * cell_mm, cell_mm) for y, x in np.argwhere(cells == 0)]
    return [*shapes, Bar(1.0, np.array([[64.0, 188.0], [64.0 + _RULER_MM, 188.0]])).outline_mm()]


def write_card(path: Path) -> None:
    """As a PDF, which prints at true scale."""
    import typst

    # One curve, so that no hairline shows between a marker's cells.
    steps = "".join(
        f"curve.{'line' if index else 'move'}(({x:.4f}mm, {y:.4f}mm)), " + ("curve.close(), " if index == 3 else "")
        for shape in ink_mm()
        for index, (x, y) in enumerate(shape.tolist())
    )
    labels = [(*(bar.ends_mm[0] - (2, 7)).tolist(), f"{bar.width_mm:g}") for bar in bars()[: len(WIDTHS_MM)]]
    source = [
        f"#set page(width: {PAGE_MM[0]}mm, height: {PAGE_MM[1]}mm, margin: 0mm)",
        f"#place(curve(fill: black, {steps}))",
        *(f'#place(dx: {x:.1f}mm, dy: {y:.1f}mm, "{text}")' for x, y, text in (*_TEXT, *labels)),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(typst.compile("\n".join(source).encode(), ignore_system_fonts=True))


def _square(left: float, top: float, side: float) -> Points:
    return np.array([(left, top), (left + side, top), (left + side, top + side), (left, top + side)])
