import msgspec
import numpy as np
import pytest

from calibration.odometry import Wheel
from rig.config import load_config
from sim.journey import Course, Journey
from tests.command import rows, tunnelrig


def course(wheel_mm=200, **journey):
    return Course(msgspec.convert(journey, Journey), load_config(None), Wheel(wheel_mm), 7.5)


def test_triggers_follow_the_counts_and_not_the_true_distance():
    assert course().ahead_m == pytest.approx(0.75 * np.arange(10), abs=0.001)
    assert course(210).ahead_m == pytest.approx(0.7875 * np.arange(10), abs=0.001)
    dead = course(slip=[{"at_m": 1, "length_m": 4, "percent": 100}])
    assert dead.ahead_m == pytest.approx([0, 0.75, 5.5, 6.25, 7], abs=0.001)


def test_a_reversal_fires_the_same_marks_again():
    again = course(reversal=[{"at_m": 3.1, "length_m": 2}]).ahead_m
    assert again[3:9] == pytest.approx([2.25, 3, 1.5, 2.25, 3, 3.75], abs=0.001)


def test_a_return_run_has_the_truth_of_the_outward_one(tmp_path):
    (tmp_path / "rig.toml").write_text("[all_cameras]\nwidth = 256\nheight = 136\n[[camera]]\n[[camera]]\n")
    truths = []
    for direction in ("increasing", "decreasing"):
        options = ["--config", tmp_path / "rig.toml", "--length", 3, "--seed", 2, "--direction", direction]
        tunnelrig("simulate", *options, "--out", tmp_path / direction)
        truths.append(
            [(row["id"], row["ring"], row["orientation"]) for row in rows(tmp_path / direction / "truth.csv")]
        )
    assert truths[0] == truths[1] != []
