import random

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from models.boxes import Box
from models.findings import Findings
from models.tracing import Crack
from pipeline.register.locating import Locator
from pipeline.register.merging import Merger
from pipeline.register.patch import resample
from pipeline.register.records import Observation
from pipeline.track.survey import Survey
from rig.config import resolve_config
from rig.events import Frame, Trigger
from rig.run.manifest import Manifest

SIZE = np.array([4096, 2168])


def manifest(direction="increasing", cameras=8):
    config = resolve_config({"camera": [{}] * cameras}, "rig.toml")
    return Manifest(config, "simulated", Chainage(100 if direction == "increasing" else 104), direction)


def photograph(run, lines, boxes=(), stops_m=(0, 0.75, 1.5, 2.25, 3, 3.75)):
    """What a perfect model would see of those lines and boxes, given in (chainage, round)."""
    observations = []
    for number, stop_m in enumerate(stops_m):
        trigger = Trigger(number, run.config.wheel.counts(stop_m), 0)
        for camera in range(len(run.config.cameras)):

            def pixels(points, camera=camera, trigger=trigger):
                return run.config.view(camera).to_pixels((points - (run.metres(trigger.count), 0)) * run.sign)

            cracks, seen = [], []
            for line in lines:
                path = pixels(resample(line, 0.004))
                inside = ((path >= 0) & (path < SIZE - 1)).all(axis=1)
                for start, stop in np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2):
                    if stop - start > 1:
                        cracks.append(Crack([list(map(tuple, path[start:stop].round().astype(int).tolist()))], 0.9))
            for kind, corners in boxes:
                low, high = np.sort(pixels(np.array(corners)), axis=0).clip(0, SIZE)
                if (high > low).all():
                    seen.append(Box(kind, 0.8, tuple(np.concatenate([low, high]).round().astype(int).tolist())))
            observations.append(Observation(Frame(camera, trigger, *SIZE.tolist()), Findings(cracks, seen)))
    return observations


def register(run, observations, revise_each=False):
    merger, locator, rows = Merger(run), Locator(Survey(run)), {}
    for observation in observations:
        merger.add(locator.locate(observation))
        if revise_each or observation is observations[-1]:
            revision = merger.revise()
            rows = {name: row for name, row in rows.items() if name not in revision.retired}
            rows |= {defect.row.id: defect.row for defect in revision.defects}
    return sorted(rows.values(), key=lambda row: (row.kind, row.chainage_start_m, row.round_start_m))


def rows_for(lines, boxes=(), **options):
    run = manifest(**options)
    return register(run, photograph(run, lines, boxes))


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
def test_a_crack_across_three_cameras_and_three_frames_is_one_row_either_way(direction):
    (row,) = rows_for([[(100.9, 0.5), (102.9, 3.7)]], direction=direction)
    assert (row.chainage_start_m, row.chainage_end_m) == pytest.approx((100.9, 102.9), abs=0.002)
    assert row.length_mm == pytest.approx(np.hypot(2000, 3200), rel=0.01)
    assert row.clock == pytest.approx(2.1 / (np.pi * 5.4) * 12, abs=0.02)
    assert row.orientation == "oblique"


@pytest.mark.parametrize(
    ("degrees", "name"), [(0, "longitudinal"), (28, "longitudinal"), (-32, "oblique"), (62, "circumferential")]
)
def test_orientation_is_by_the_angle_to_the_axis(degrees, name):
    end = (101 + np.cos(np.radians(degrees)), 1 + np.sin(np.radians(degrees)))
    assert [row.orientation for row in rows_for([[(101, 1), end]])] == [name]


def test_parallel_cracks_30_mm_apart_stay_two():
    rows = rows_for([[(100.5, 1), (102.5, 1)], [(100.5, 1.03), (102.5, 1.03)]])
    assert [row.length_mm for row in rows] == pytest.approx([2000, 2000], rel=0.01)


def test_parallel_cracks_that_both_have_a_gap_stay_two():
    lines = [[(start, round_m), (start + 0.15, round_m)] for start in (101.3, 101.55) for round_m in (1, 1.03)]
    assert [row.length_mm for row in rows_for(lines)] == pytest.approx([400, 400], rel=0.01)


def test_a_branch_adds_to_its_trunk():
    (row,) = rows_for([[(100.5, 1), (102, 1)], [(101.1, 1.015), (101.1, 1.5)]])
    assert row.length_mm == pytest.approx(1985, rel=0.02)


def test_a_long_gap_is_bridged_only_behind_a_fitting():
    halves = [[(101.5, 0.3), (101.5, 0.7)], [(101.5, 0.95), (101.5, 1.3)]]
    assert len(rows_for(halves)) == 2
    assert len(rows_for(halves, [("cable", [(100, 0.7), (104, 0.95)])])) == 1


def test_a_crack_through_the_invert_of_a_full_ring_is_one_row():
    (row,) = rows_for([[(101.5, 7), (101.5, 10)]], cameras=12)
    assert row.length_mm == pytest.approx(3000, rel=0.01)
    assert row.clock == pytest.approx(6, abs=0.05)


def test_seepage_in_four_frames_is_one_row_and_is_noted_on_the_crack_beside_it():
    lines = [[(101, 0.42), (101.4, 0.6)], [(103, 2), (103.3, 2)]]
    near, far, seepage = rows_for(lines, [("seepage", [(100.8, -0.4), (101.5, 0.4)])])
    assert (near.note, far.note) == ("next to seepage", None)
    assert (seepage.chainage_start_m, seepage.chainage_end_m) == pytest.approx((100.8, 101.5), abs=0.02)


def test_order_repeats_and_interim_revisions_change_nothing():
    walks = np.random.default_rng(0).normal(0.02, 0.05, (25, 20, 2)).cumsum(axis=1)
    starts = np.random.default_rng(1).uniform((100, -2), (103, 2), (25, 1, 2))
    run = manifest()
    observations = photograph(run, walks + starts, [("seepage", [(101, 0), (102, 1)])])
    expected = register(run, observations)
    assert 5 < len(expected) < 26
    for seed in range(3):
        shuffled = random.Random(seed).sample(observations * 2, 2 * len(observations))
        assert register(run, shuffled, revise_each=True) == expected


def wandering(seed, start, length_m=2):
    angles = np.repeat(np.random.default_rng(seed).normal(0, 0.4, round(length_m * 100)), 2)
    return start + np.cumsum(0.005 * np.column_stack([np.cos(angles), np.sin(angles)]), axis=0)


@pytest.mark.parametrize("askew_m", [0, 0.008, 0.016])
def test_a_crack_seen_again_after_reversing_is_one_row_of_its_own_length(askew_m):
    run, line = manifest(), wandering(0, (100.5, 1))
    stops_m = (0, 0.75, 1.5, 2.25, 3, 2.4, 1.65, 0.9, 1.6, 2.35)
    first, again = (photograph(run, [np.add(line, (0, by_m))], stops_m=stops_m) for by_m in (0, askew_m))
    (row,) = register(run, first[:40] + again[40:])
    assert row.length_mm == pytest.approx(2000, rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_wandering_cracks_30_mm_apart_stay_two_though_one_is_broken_and_ends_sooner(seed):
    line = wandering(seed, (100.5, 1))
    beside = np.add(line, (0, 0.03))
    rows = rows_for([line, beside[30:140], beside[155:330]])
    assert sorted(row.length_mm for row in rows) == pytest.approx([1500, 2000], rel=0.03)


def test_a_crack_that_stops_at_a_cable_is_not_joined_to_the_one_beside_it():
    lines = [[(101.5, 0.3), (101.5, 0.7)], [(101.5, 0.8), (101.5, 1.3)], [(101.53, 0.3), (101.53, 0.7)]]
    assert [row.length_mm for row in rows_for(lines)] == pytest.approx([1000, 400], rel=0.01)


def test_a_branch_whose_fork_is_hidden_joins_its_trunk():
    assert len(rows_for([[(100.5, 1), (102, 1)], [(101.4, 1.04), (101.7, 1.3)]])) == 1


def test_a_knot_at_the_end_of_a_line_does_not_keep_it_from_its_other_half():
    run = manifest()
    seen = photograph(run, [[(101.5, 0.3), (101.5, 0.7)], [(101.5, 0.8), (101.5, 1.3)]])
    for crack in (crack for observation in seen for crack in observation.findings.cracks):
        x, y = crack.paths[0][-1]
        crack.paths.append([(x, y), (x + 1, y - 2), (x, y)])
    assert len(register(run, seen)) == 1


def test_a_crack_round_most_of_the_ring_keeps_its_ends():
    (row,) = rows_for([[(101.5, -6), (101.5, 6)]])
    assert (row.round_start_m, row.round_end_m, row.length_mm) == pytest.approx((-6, 6, 12000), rel=0.005)


def test_flat_images_that_only_abut_still_give_one_row():
    run = replace(manifest(), mm_per_px=0.5)
    frames = [Frame(camera, Trigger(0, 0, 0), 1000, 1000, shift_m=(0, camera * 0.5)) for camera in range(2)]
    (row,) = register(run, [Observation(frame, Findings([Crack([[(0, 9), (999, 9)]], 0.9)], [])) for frame in frames])
    assert row.length_mm == pytest.approx(1000, abs=2)


def test_order_changes_nothing_though_later_frames_undo_bridges():
    chance, run, observations = np.random.default_rng(2), manifest(), []
    lines = [wandering(seed, chance.uniform((100, -0.4), (102, 0.4)), 1) for seed in range(25)]
    for number in range(6):
        # Each trigger misses other stretches, and is a few millimetres out.
        cuts = [np.split(line + chance.normal(0, 0.003, 2), np.sort(chance.integers(0, 200, 6))) for line in lines]
        parts = [part for cut in cuts for part in cut[::2] if len(part) > 1]
        for seen in photograph(run, parts, stops_m=[0.5 * number]):
            trigger = replace(seen.frame.trigger, number=number)
            observations.append(replace(seen, frame=replace(seen.frame, trigger=trigger)))
    expected = register(run, observations)
    assert len(expected) > 3
    for seed in range(3):
        assert register(run, random.Random(seed).sample(observations, len(observations)), revise_each=True) == expected


@pytest.mark.parametrize(
    ("confidence", "too_short_mm", "enough_mm"), [(0.99, 45, 55), (0.8, 90, 110), (0.7, 270, 330), (0.4, 450, 550)]
)
def test_a_doubtful_line_must_be_longer_to_get_a_row(confidence, too_short_mm, enough_mm):
    run, frame = replace(manifest(), mm_per_px=1), Frame(0, Trigger(0, 0, 0), 1000, 1000)
    for length_mm, rows in ((too_short_mm, 0), (enough_mm, 1)):
        findings = Findings([Crack([[(0, 9), (length_mm, 9)]], confidence)], [])
        assert len(register(run, [Observation(frame, findings)])) == rows
