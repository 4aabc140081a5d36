"""Fits the wheel's diameter to known distances."""

from pathlib import Path

import numpy as np

from calibration.errors import InputError
from calibration.tunnel import Points
from pipeline.calibrating import pictures
from pipeline.calibrating.wheel_distances import Distances
from rig.calibration_file import Calibration, update_calibration

_WALK_M = 0.001  # each root metre, on the straight and dry track that a calibration is rolled on
_WEAR = 0.0002  # no diameter is known better than this for a whole night
_WORST_ERROR = 0.001
_DEVIATIONS = 5
_WRONG_WHEEL = 0.1
_PICTURE_PX = (720, 300)
_ROW = "{:<44}{:>11}{:>11}{:>13}"


def calibrate_wheel(distances: Distances, out: Path) -> list[str]:
    """Writes the calibration and its picture, and gives the lines to print."""
    source, wheel, measured = distances.source, distances.wheel, distances.measured
    true_m, wheel_m, errors_m = np.array([(each.true_m, each.wheel_m, each.error_m) for each in measured]).T
    errors_m = np.hypot(errors_m, _WALK_M * np.sqrt(wheel_m))
    strength = float((wheel_m**2 / errors_m**2).sum())
    scale = float((true_m * wheel_m / errors_m**2).sum()) / strength
    residuals_m = wheel_m * scale - true_m
    deviations = np.abs(residuals_m) / errors_m
    if deviations.max() > _DEVIATIONS:
        worst = measured[int((np.abs(true_m - np.median(true_m / wheel_m) * wheel_m) / errors_m).argmax())].name
        which = f"{worst} doesn't agree with the others" if measured[2:] else "its two distances don't agree"
        raise InputError(f"{source}: {which}. Check the distance, or roll it again on dry, straight track.")
    if abs(scale - 1) > _WRONG_WHEEL:
        raise InputError(
            f"{source}: the distances are {scale:.3f} times what a wheel of {wheel.diameter_mm:g} mm and "
            f"{wheel.counts_per_turn} counts gives. Check the units, the direction and the rig's [wheel]."
        )
    scatter = max(float((deviations**2).sum()) / max(len(measured) - 1, 1), 1)
    if (error := float(np.sqrt(scatter / strength))) > _WORST_ERROR:
        raise InputError(
            f"{source}: {true_m.sum():.1f} m gives the wheel only to {error:.2%}, and {_WORST_ERROR:.1%} is needed. "
            "Roll 50 m or more, and stop at each end."
        )
    diameter_mm, error_percent = round(wheel.diameter_mm * scale, 3), round(100 * float(np.hypot(error, _WEAR)), 3)
    keys = {"diameter_mm": diameter_mm, "counts_per_turn": wheel.counts_per_turn, "error_percent": error_percent}
    update_calibration(out, Calibration(wheel=keys))
    picture = out.with_name(f"{out.stem}.wheel{pictures.SUFFIX}")
    panels = [
        _panel(true_m, wheel_m - true_m, f"Before, at {wheel.diameter_mm:g} mm", pictures.ORANGE),
        _panel(true_m, residuals_m, f"After, at {diameter_mm:g} mm", pictures.BLUE),
    ]
    pictures.save(picture, [[panel] for panel in panels])
    return [
        _ROW.format("Distance", "Known, m", "Wheel, m", "Residual, mm"),
        *(
            _ROW.format(each.name, f"{each.true_m:.3f}", f"{each.wheel_m:.3f}", f"{residual_m * 1000:+.0f}")
            for each, residual_m in zip(measured, residuals_m, strict=True)
        ),
        *(f"Left out: {reason}." for reason in distances.left_out),
        *([] if measured[1:] else ["With one distance, nothing checks it. Roll another to be sure."]),
        f"The wheel is {diameter_mm:.3f} mm ± {error_percent:g}%. At {wheel.diameter_mm:g} mm it was "
        f"{abs(1 - 1 / scale) * 1000:.2f} m {'short' if scale > 1 else 'long'} in a kilometre.",
        f"Wrote {out} and {picture}.",
    ]


def _panel(true_m: Points, misses_m: Points, caption: str, colour: pictures.Colour) -> pictures.Picture:
    """The error as it adds up, with the distances laid end to end."""
    width, height = _PICTURE_PX
    panel, along_m, errors_mm = (
        pictures.blank(width, height),
        np.append(0, true_m.cumsum()),
        np.append(0, misses_m.cumsum()) * 1000,
    )
    limit_mm = max(float(np.ceil(np.abs(errors_mm).max() / 10) * 10), 10)
    left, right, half = 80, width - 20, height / 2 - 30
    for level_mm in (-limit_mm, 0, limit_mm):
        y = height / 2 - level_mm / limit_mm * half
        pictures.lines(panel, np.array([[(left, y), (right, y)]]), pictures.FAINT)
        pictures.write(panel, f"{level_mm:+.0f}" if level_mm else "0", 8, y + 5)
    pictures.write(panel, "0 m", left, height - 8)
    pictures.write(panel, f"{along_m[-1]:.0f} m", right - 55, height - 8)
    points = np.column_stack([left + along_m / along_m[-1] * (right - left), height / 2 - errors_mm / limit_mm * half])
    pictures.lines(panel, points[None], colour)
    pictures.pins(panel, points, np.column_stack([0 * along_m, height / 2 - points[:, 1]]), colour)
    return pictures.captioned(panel, f"{caption}: wheel less known distance, in mm")
