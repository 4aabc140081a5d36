"""From pictures of the crack card to a camera's gauge, by the same profiles that measure a crack."""

import cv2
import msgspec
import numpy as np
from scipy.optimize import least_squares

from calibration.gauge import Gauge
from calibration.tunnel import Points
from models.images import Grey
from pipeline.calibrating.width_card import DICTIONARY, WIDTHS_MM, bars, marker_corners_mm
from pipeline.gauging.polylines import Polylines, Values
from pipeline.gauging.scaling import mm_per_px
from pipeline.gauging.sections import read_sections
from pipeline.gauging.widths import spread_px, widths_px

_INSET = 0.08  # of a bar's length is left out at each end
_LEAST_BLUR_ERROR_PX = 0.15
_WORST_BLUR_PX = 2.5
_WORST_MISS = 0.12
_PAPER = (40, 250)  # grey levels


class UnfitError(Exception):
    """Says what is wrong with a picture of the card, and how to take it again."""


class Shot(msgspec.Struct, frozen=True):
    """One picture of the card. The arrays have a value for each bar that could be read."""

    card: Grey  # squared up, at two pixels to the millimetre
    width_mm: Values
    mm_per_px: Values
    area_px: Values
    depth: Values

    def measured_mm(self, gauge: Gauge) -> Values:
        return np.asarray(widths_px(self.area_px, self.depth, gauge)[:, 1] * self.mm_per_px)


def read_card(image: Grey) -> Shot | None:
    """None if the picture doesn't show the card."""
    if (to_card := _find(image)) is None:
        return None
    card = np.asarray(cv2.warpPerspective(image, np.diag([2, 2, 1]) @ to_card, (558, 420)), np.uint8)
    paper = float(np.percentile(card[100:320, 40:520], 75))
    if paper > _PAPER[1]:
        raise UnfitError("the paper is overexposed. Photograph it again with less flash, or print it on grey paper")
    if paper < _PAPER[0]:
        raise UnfitError("the card is too dark. Photograph it again with the flash on")
    inset = np.array([[1 - _INSET, _INSET], [_INSET, 1 - _INSET]])
    lines = _mapped(np.array([inset @ bar.ends_mm for bar in bars()]), np.linalg.inv(to_card).astype(float)).tolist()
    sections = read_sections(image, lines)
    assert sections
    scales = mm_per_px(sections, Polylines(lines), lambda pixels: _mapped(pixels, to_card) / 1000)
    by_bar = np.split(np.column_stack([scales, sections.area_px, sections.depth]), np.cumsum(sections.counts)[:-1])
    read = [
        (bar.width_mm, *np.median(each[each[:, 2] > 0], axis=0))
        for bar, each in zip(bars(), by_bar, strict=True)
        if (each[:, 2] > 0).mean() > 0.5
    ]
    if len(read) < len(WIDTHS_MM):
        raise UnfitError(
            f"only {len(read)} of the {len(by_bar)} bars can be read. Photograph it again flat, in focus and uncovered"
        )
    shot = Shot(card, *np.array(read).T)
    _, blur_px, miss = _fit([shot])
    if blur_px > _WORST_BLUR_PX:
        raise UnfitError(f"the blur is {blur_px:.1f} px. Focus the camera on the lining, and photograph it again")
    if miss > _WORST_MISS:
        raise UnfitError(
            f"the bars are {miss:.0%} from their widths. Print it at 600 dpi, and photograph it again without glare"
        )
    return shot


def fit_gauge(shots: list[Shot]) -> Gauge:
    """The card can't tell how cracks' darkness varies, so that error is the default."""
    darkness, blur_px, _ = _fit(shots)
    scatter_px = max(abs(_fit([shot])[1] - blur_px) for shot in shots)
    blur_error_px = float(np.hypot(_LEAST_BLUR_ERROR_PX, scatter_px))
    return Gauge(round(darkness, 3), blur_px=round(blur_px, 3), blur_error_px=round(blur_error_px, 3))


def _fit(shots: list[Shot]) -> tuple[float, float, float]:
    """The darkness, the blur in pixels, and the RMS share by which the bars' areas and spreads miss them."""
    width_px, area_px, depth = np.hstack([[s.width_mm / s.mm_per_px, s.area_px, s.depth] for s in shots])
    # Ink spreads, and paper has grain, so the finest bars count for least.
    weights = np.minimum(width_px, 1)

    def misses(values: Values) -> Values:
        ratios = area_px / (width_px * values[0]), area_px / depth / spread_px(width_px, values[1])
        return np.asarray((np.log(ratios) * weights).ravel())

    fit = least_squares(misses, (0.8, 0.6), bounds=((0.01, 0.01), (1, 10)), loss="soft_l1", f_scale=0.03)
    return float(fit.x[0]), float(fit.x[1]), float(np.sqrt(np.mean(fit.fun**2) / np.mean(weights**2)))


def _find(image: Grey) -> Points | None:
    """The homography from pixels to the card's millimetres."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    parameters.minMarkerPerimeterRate = 40 / max(image.shape)
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(DICTIONARY), parameters)
    corners, markers, _ = detector.detectMarkers(image)
    found = [
        (marker, pixels.reshape(4, 2), on_card)
        for marker, pixels in zip(
            [] if markers is None else np.ravel(markers).astype(int).tolist(), corners, strict=True
        )
        if (on_card := marker_corners_mm(marker)) is not None
    ]
    if len(found) < 2:  # concrete now and then looks like one marker
        return None
    names, pixels, card_mm = zip(*found, strict=True)
    if len(set(names)) < len(names):
        raise UnfitError("it shows more than one card. Photograph one at a time")
    if len(names) < 4:
        raise UnfitError(f"only {len(names)} of the 4 corner markers show. Photograph the whole card again, in focus")
    return np.asarray(cv2.findHomography(np.concatenate(pixels), np.concatenate(card_mm))[0], float)


def _mapped(points: Points, homography: Points) -> Points:
    return np.asarray(cv2.perspectiveTransform(points.reshape(-1, 1, 2), homography), float).reshape(points.shape)
