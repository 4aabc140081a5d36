import numpy as np
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from pipeline.register.measuring import measure, measure_area
from pipeline.truth import Drawn, compare, imaged_truth
from rig.config import load_config
from rig.events import Trigger
from rig.run.manifest import Manifest

RUN = Manifest(load_config(None), "simulated", Chainage(100))


def crack(name, start, end, round_m):
    return measure(name, "crack", [np.array([[start, round_m], [end, round_m]], float)], None, RUN)


def area(name, kind, start):
    return measure_area(name, kind, np.array([[start, 0.0], [start + 1, 1]]), None, RUN)


def test_found_split_shared_missed_and_false_are_told_apart():
    truth = [crack(name, 0, 1, index) for index, name in enumerate(["whole", "split", "glimpsed", "missed"])]
    truth += [crack("left", 0, 1, 5), crack("right", 1.2, 2, 5), area("wet", "seepage", 10)]
    register = [
        crack("a", 0, 0.9, 0.005),
        *(crack("b", 0, 0.4, 1), crack("c", 0.6, 1, 1)),
        crack("d", 0, 0.3, 2),
        crack("beside", 0, 1, 3.03),
        crack("e", 0, 2, 5),
        *(area("f", "seepage", 10.5), area("wrong kind", "spalling", 10)),
    ]
    comparison = compare(register, truth)
    assert comparison.rows == {"whole": ["a"], "split": ["b", "c"], "left": ["e"], "right": ["e"], "wet": ["f"]}
    assert [each.row.id for each in truth if comparison.as_one_row(each)] == ["whole", "wet"]
    assert [each.row.id for each in comparison.false_rows] == ["beside", "wrong kind"]


def test_the_truth_holds_only_what_a_frame_shows():
    path = np.column_stack([np.linspace(0, 2, 2001), np.full(2001, 0.785)])
    under_the_track = path + np.array([0, 7])
    drawn = [Drawn("crack", [each], [np.full(2001, 0.5)]) for each in (path, under_the_track)]
    (true,) = imaged_truth(drawn, RUN, [Trigger(0, 0, 0)])
    assert (true.row.chainage_start_m, true.row.chainage_end_m, true.row.width_mm) == (100, 100.478, 0.5)


def test_a_decreasing_run_shows_what_lies_behind_its_start():
    path = np.column_stack([np.linspace(-3, 3, 6001), np.full(6001, 0.785)])
    triggers = [Trigger(0, 0, 0), Trigger(1, RUN.config.wheel.counts(0.75), 0)]
    (true,) = imaged_truth([Drawn("crack", [path], [np.ones(6001)])], replace(RUN, direction="decreasing"), triggers)
    assert (true.row.chainage_start_m, true.row.chainage_end_m) == pytest.approx((98.772, 100.478), abs=0.002)


def test_widths_and_lengths_are_scored_and_a_missing_width_counts_against():
    def sized(defect, **widths):
        return replace(defect, row=replace(defect.row, **widths))

    truth = [sized(crack(f"T{index}", 0, 1, index), width_mm=1.0) for index in range(3)]
    register = [
        sized(crack("held", 0, 0.98, 0), width_mm=1.05, width_low_mm=0.9, width_high_mm=1.2),
        sized(crack("outside", 0, 0.9, 1), width_mm=1.2, width_low_mm=1.1, width_high_mm=1.3),
        crack("unread", 0, 1, 2),
    ]
    score = compare(register, truth).accuracy()
    assert (score.width_of_allowed, score.in_interval, score.length_error) == pytest.approx((2, 1 / 3, 0.02))
