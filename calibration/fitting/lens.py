"""Fits a lens to the corners of a board, and refuses photographs that don't determine it."""

import math

import cv2
import msgspec
import numpy as np

from calibration.errors import InputError
from calibration.fitting.boards import Corners
from calibration.lens import Lens
from calibration.tunnel import Points

FEWEST_PHOTOS = 5

_LEAST_TURN_DEG = 15
_MOST_FOCAL_ERROR = 0.01
_MOST_RMS_PX = 1.0  # in a frame up to 2000 px wide, and in proportion above that
_SPOILT = 3.0  # times the median photograph's RMS
_NEVER_SPOILT_PX = 0.5
_ZONES = (
    *("top left", "top", "top right"),
    *("left", "middle", "right"),
    *("bottom left", "bottom", "bottom right"),
)


class PhotoFit(msgspec.Struct, frozen=True):
    pixels: Points
    residuals_px: Points
    normal: Points

    @property
    def rms_px(self) -> float:
        return rms(self.residuals_px)

    @property
    def tilt_deg(self) -> float:
        return math.degrees(math.acos(min(abs(self.normal[2]), 1)))


class LensFit(msgspec.Struct, frozen=True):
    """The errors are one standard deviation."""

    lens: Lens
    photos: dict[str, PhotoFit]
    focal_error_px: float
    k3_error: float

    @property
    def rms_px(self) -> float:
        return rms(np.concatenate([photo.residuals_px for photo in self.photos.values()]))


def rms(residuals: Points) -> float:
    return math.sqrt((residuals**2).sum(axis=1).mean())


def fit_lens(photos: dict[str, Corners], size_px: tuple[int, int]) -> LensFit:
    """A photograph that fits far worse than the rest, as a shaken one does, is left out."""
    _require_enough(photos, size_px)
    fit = _fit(photos, size_px, 0)
    limit_px = max(_SPOILT * np.median([photo.rms_px for photo in fit.photos.values()]), _NEVER_SPOILT_PX)
    if len(kept := {name: photos[name] for name, photo in fit.photos.items() if photo.rms_px <= limit_px}) < len(
        photos
    ):
        _require_enough(kept, size_px)
        fit = _fit(kept, size_px, 0)
    # A k3 that the photographs don't call for only swings the corners about.
    if abs(fit.lens.distortion[4]) < 3 * fit.k3_error or _folds(fit.lens, size_px):
        fit = _fit(kept, size_px, cv2.CALIB_FIX_K3)
    _require_sound(fit, size_px)
    return fit


def _fit(photos: dict[str, Corners], size_px: tuple[int, int], flags: int) -> LensFit:
    boards = [np.pad(each.board_mm, ((0, 0), (0, 1))).astype(np.float32) for each in photos.values()]
    pixels = [each.pixels.astype(np.float32) for each in photos.values()]
    try:
        _, matrix, distortion, turns, places, errors, _, _ = cv2.calibrateCameraExtended(
            boards, pixels, size_px, np.eye(3), np.zeros(5), flags=flags
        )
    except cv2.error as error:
        raise InputError(
            "No lens fits these photos. Photograph the board again, tilted a different way each time."
        ) from error
    fits = {}
    for (name, corners), board, turn, place in zip(photos.items(), boards, turns, places, strict=True):
        projected = cv2.projectPoints(board, turn, place, matrix, distortion)[0].reshape(-1, 2)
        normal = np.array(cv2.Rodrigues(turn)[0][:, 2], np.float64)
        fits[name] = PhotoFit(corners.pixels, corners.pixels - projected, normal)
    lens = Lens(*(np.array(each, np.float64) for each in (matrix.diagonal()[:2], matrix[:2, 2], distortion.ravel())))
    return LensFit(lens, fits, float(errors.flat[0]), float(errors.flat[8]))


def _require_enough(photos: dict[str, Corners], size_px: tuple[int, int]) -> None:
    if len(photos) < FEWEST_PHOTOS:
        raise InputError(
            f"Only {len(photos)} of the photos can be used, and a lens needs {FEWEST_PHOTOS}. "
            "Take a dozen, sharp and free of glare, with the board tilted a different way in each."
        )
    column, row = (np.concatenate([each.pixels for each in photos.values()]) / size_px * 3).astype(int).clip(0, 2).T
    if empty := [zone for index, zone in enumerate(_ZONES) if index not in row * 3 + column]:
        raise InputError(f"No photo has the board at the {' or '.join(empty)} of the frame. Add photos with it there.")


def _require_sound(fit: LensFit, size_px: tuple[int, int]) -> None:
    if fit.rms_px > (limit_px := _MOST_RMS_PX * max(1, max(size_px) / 2000)):
        worst = max(fit.photos, key=lambda name: fit.photos[name].rms_px)
        raise InputError(
            f"The corners miss the fit by {fit.rms_px:.1f} px RMS (limit {limit_px:.1f}), worst in {worst}. "
            "Photograph a flat, still board again, with one camera and its focus locked."
        )
    normals = np.array([photo.normal for photo in fit.photos.values()])
    if (turn_deg := math.degrees(math.acos(min(np.abs(normals @ normals.T).min(), 1)))) < _LEAST_TURN_DEG:
        raise InputError(
            f"The board faces the same way in every photo, within {turn_deg:.0f}°, which leaves the focal length open. "
            "Add photos with it tilted 30° left, right, up and down."
        )
    if not (share := fit.focal_error_px / fit.lens.focal_px[0]) <= _MOST_FOCAL_ERROR:
        raise InputError(
            f"These photos fix the focal length only to {share:.1%}. "
            "Add photos in which the board fills more of the frame and is tilted 30° or more."
        )
    if _folds(fit.lens, size_px):
        raise InputError("The fit doesn't hold out to the frame's corners. Add photos with the board in each corner.")


def _folds(lens: Lens, size_px: tuple[int, int]) -> bool:
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.float64) * size_px - 0.5
    return not np.abs(lens.to_pixels(lens.to_plane(corners)) - corners).max() < 0.5
