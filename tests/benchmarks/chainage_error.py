"""Chainage and ring numbers over a simulated kilometre with a wrong wheel, slip, a reversal and markers.

python tests/benchmarks/chainage_error.py [SEED...]

The seed also draws the faults, the direction, and small errors of lens and mounting that are left uncalibrated.
The rig has three small cameras, as only three look for landmarks whatever the rig.
"""

import math
import resource
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import tomli_w

from calibration.odometry import Wheel
from pipeline.register.result import Result
from sim.journey import Course, Journey
from sim.simulated import ORIGIN_M, ORIGIN_RING
from tests.command import COMMAND, rows

LENGTH_M, MARKERS_M, RING_M = 1000.5, 200, 1.2
CAMERAS = [{"angle_deg": angle} for angle in (-83.25, 16.65, 83.25)]
RIG = {"all_cameras": {"width": 512, "height": 272}, "camera": CAMERAS}


def draw(rng):
    """The true rig, and a journey with light slip, heavy slip, a spinning wheel and a reversal."""
    errors = [
        {"tilt_deg": rng.normal(0, 0.1), "roll_deg": rng.normal(0, 0.5), "field_deg": rng.normal(37, 0.2)}
        for _ in CAMERAS
    ]
    cameras = [camera | error for camera, error in zip(CAMERAS, errors, strict=True)]
    true_rig = RIG | {"camera": cameras, "wheel": {"diameter_mm": 200 * (1 + 0.005 * int(rng.choice([-1, 1])))}}
    places_m = (rng.permutation(5)[:4] * MARKERS_M + rng.uniform(20, 160, 4)).tolist()
    percents = rng.uniform([2, 20, -20], [10, 60, -3]).tolist()
    slips = [
        {"at_m": at_m, "length_m": rng.uniform(2, 10), "percent": each}
        for at_m, each in zip(places_m, percents, strict=False)
    ]
    reversal = {"at_m": places_m[3], "length_m": rng.uniform(3, 10)}
    return true_rig, {"markers_every_m": MARKERS_M, "slip": slips, "reversal": [reversal]}


def tunnelrig(*arguments):
    """Gives the seconds of CPU that the command's own process took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def true_ring(metres):
    return ORIGIN_RING + math.floor((metres - ORIGIN_M) / RING_M)


def measure(seed, folder):
    true_rig, journey = draw(np.random.default_rng(seed))
    for name, table in (("rig", RIG), ("true", true_rig), ("journey", journey)):
        (folder / f"{name}.toml").write_text(tomli_w.dumps(table))
    given = [
        "--config",
        folder / "rig.toml",
        "--true-config",
        folder / "true.toml",
        "--journey",
        folder / "journey.toml",
    ]
    direction = ("increasing", "decreasing")[seed % 2]
    run, out = folder / "run", folder / "result"
    tunnelrig("simulate", *given, "--length", LENGTH_M, "--seed", seed, "--direction", direction, "--out", run)
    tunnelrig("replay", run, "--out", out)
    with closing(Result.open(out)) as result:
        survey, report = result.survey(), result.summary().track
    manifest = survey.manifest
    course = Course(msgspec.convert(journey, Journey), manifest.config, Wheel(**true_rig["wheel"]), LENGTH_M)
    true_m = manifest.start.metres + manifest.sign * np.array(course.ahead_m)
    errors_m = np.abs(survey.places_m - true_m)
    wheel_m = np.abs([manifest.metres(trigger.count) for trigger in course.triggers] - true_m)
    middles_m = ORIGIN_M + RING_M * (
        np.arange(true_ring(true_m.min()), true_ring(true_m.max()) + 1) - ORIGIN_RING + 0.5
    )
    wrong = sum(survey.ring(at_m) != true_ring(at_m) for at_m in middles_m)
    print(f"Seed {seed}, {direction}: the wheel alone is up to {wheel_m.max():.2f} m out.")
    print(f"  {len(true_m)} triggers: worst {errors_m.max() * 1000:.0f} mm, median {np.median(errors_m) * 1000:.0f}.")
    bounded = np.mean(errors_m <= survey.track.errors_m)
    print(f"  {bounded:.0%} are within their own 90% bound, which is at most {report.worst_error_m} m.")
    print(f"  Rings: {wrong} wrong of {len(middles_m)}; {report.joints_seen} joints seen.")
    compare_rows(rows(out / "register.csv"), rows(run / "truth.csv"))
    for finding in report.findings:
        print(f"  {finding.text}")
    moved_s, merged_s = tunnelrig("relocate", out, "--start", "K12+300.1"), tunnelrig("relocate", out, "--wheel", 200.5)
    print(f"  relocate takes {moved_s:.1f} s of CPU for a start, and {merged_s:.1f} s for a wheel.")
    return errors_m.max() <= 0.05 and not wrong


def compare_rows(register, truth):
    """Rows that are a whole true crack, by their size, width and place round the ring, even if rings out along it."""
    keys = ("chainage_start_m", "chainage_end_m", "round_start_m", "round_end_m")
    found, true = ([row for row in table if row["kind"] == "crack"] for table in (register, truth))
    extents = np.array([[float(row[key]) for key in keys] for row in true])
    widths_mm = np.array([float(row["width_mm"]) for row in true])
    errors_m, wrong = [], 0
    for row in found:
        misses = [float(row[key]) for key in keys] - extents
        alike = (np.abs(misses[:, 2:]) < 0.01).all(axis=1) & (np.abs(misses[:, 0] - misses[:, 1]) < 0.01)
        alike &= np.abs(np.log(float(row["width_mm"] or "nan") / widths_mm)) < math.log(1.5)
        if len(same := np.flatnonzero(alike & (np.abs(misses[:, 0]) < 2 * RING_M))) == 1:
            errors_m.append(abs(misses[same[0], :2].mean()))
            wrong += row["ring"] != true[same[0]]["ring"]
    print(
        f"  Rows that are a whole crack: {len(errors_m)}, worst {max(errors_m) * 1000:.0f} mm, {wrong} in another ring."
    )


if __name__ == "__main__":
    passed = []
    for seed in map(int, sys.argv[1:] or (7001, 7004, 7005)):
        with tempfile.TemporaryDirectory() as scratch:
            passed.append(measure(seed, Path(scratch)))
    sys.exit(not all(passed))
