import random

import numpy as np
import pytest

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


def photograph(run, lines, boxes=()):
    """What a perfect model would see of those lines and boxes, given in (chainage, round)."""
    observations = []
    for number in range(6):
        trigger = Trigger(number, run.config.wheel.counts(0.75 * number), 0)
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
