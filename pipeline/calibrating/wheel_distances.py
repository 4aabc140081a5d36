"""Known distances, and what the wheel made of them."""

import math
import re
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import msgspec

from calibration.chainage import read_number
from calibration.errors import InputError
from calibration.odometry import Wheel
from pipeline.register.result import FILE, Result
from pipeline.tables import TableRow, read_table
from pipeline.track.fitting import Seen
from pipeline.track.records import Corrections
from pipeline.track.settling import fit_run
from rig.run.reader import Run

_LISTED_M = 0.007  # the standard error of stopping at both ends of a taped distance


class Distance(msgspec.Struct, frozen=True):
    name: str
    true_m: float
    wheel_m: float
    error_m: float


class Distances(msgspec.Struct, frozen=True):
    """`wheel` is the one that gave `wheel_m`. `left_out` says why any other distance isn't here."""

    source: Path
    wheel: Wheel
    measured: list[Distance]
    left_out: list[str] = []


def from_list(path: Path, wheel: Wheel) -> Distances:
    rows = read_table(path, ("distance_m",), ("counts", "wheel_m"))
    if not rows:
        raise InputError(f"{path} lists no distance. Add a line for each one that was rolled.")
    return Distances(path, wheel, [_listed(row, wheel) for row in rows])


def from_run(folder: Path, moved_to: Path | None) -> Distances:
    """Between each marker and the next. A result adds its marker list, and takes out the slip that its images show."""
    if (folder / FILE).exists():
        with closing(Result.open(folder, moved_to)) as result:
            return _between_markers(folder, Run(result.run()), result.corrections(), result.landmarks())
    run = Run(folder)
    return _between_markers(folder, run, Corrections(run.manifest), {})


def _between_markers(folder: Path, run: Run, corrections: Corrections, seen: Seen) -> Distances:
    if run.manifest.origin == "imported":
        raise InputError(f"{folder} was imported, so it has no wheel. Give a run of the vehicle.")
    measured, left_out = [], []
    if fit := fit_run(run, corrections, seen):
        points = [(fit.anchor(each), each.name) for each in fit.surveyed]
        # One stray marker is a slip of the finger. With more, the wheel is as likely to be at fault.
        if (~fit.adjusted.used).sum() == 1 and len(points) > 3:
            left_out = [
                f"{name} doesn't fit the rest"
                for (_, name), used in zip(points, fit.adjusted.used, strict=True)
                if not used
            ]
            points = [point for point, used in zip(points, fit.adjusted.used, strict=True) if used]
        for (start, first), (end, second) in pairwise(sorted(points, key=lambda point: point[0].trigger)):
            name, wheel_m = f"{first} to {second}", end.measured_m - start.measured_m
            if any(start.trigger < last and step - 1 < end.trigger for step, last in fit.in_doubt()):
                left_out.append(f"{name} has a stretch that the wheel missed")
            elif wheel_m > 0:
                error_m = math.hypot(start.error_m, end.error_m)
                measured.append(Distance(name, end.true_m - start.true_m, wheel_m, error_m))
    if not measured:
        why = left_out[0] if left_out else "it has no marker"
        raise InputError(f"{folder} gives no known distance: {why}. Roll again, and stop to type each marker.")
    return Distances(folder, corrections.manifest.config.wheel, measured, left_out)


def _listed(row: TableRow, wheel: Wheel) -> Distance:
    if bool(row.cells.get("counts")) == bool(row.cells.get("wheel_m")):
        raise row.error("give either counts, or wheel_m as tunnelrig showed it.")
    if row.cells.get("counts"):
        wheel_m = row.value("counts", _read_count) * wheel.m_per_count
    else:
        wheel_m = row.value("wheel_m", read_number)
    if not (0 < (true_m := row.value("distance_m", read_number)) < 1e6 and 0 < abs(wheel_m) < 1e9):
        raise row.error("distance_m must be a length in metres, and the wheel must have moved. Correct it.")
    return Distance(f"line {row.line}", true_m, abs(wheel_m), _LISTED_M)


def _read_count(text: str, decimal_comma: bool) -> float:
    """A count is whole, so a separator between groups of three digits is for thousands."""
    is_grouped = re.fullmatch(r"-?\d{1,3}([.,]\d{3})+", text)
    return read_number(re.sub("[.,]", "", text) if is_grouped else text, decimal_comma)
