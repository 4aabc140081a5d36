import random

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from calibration.line import Rings
from pipeline.track.landmarks import Landmarks
from pipeline.track.records import ListedMarker
from rig.events import Marker
from tests.made_up_track import FIRST_JOINT_M, FIRST_RING, START_M, MadeUp

NO_JOINTS = np.array([-100.0, 1000.0])


def slip(at_m, length_m, percent):
    return {"at_m": at_m, "length_m": length_m, "percent": percent}


def kinds(report):
    return [finding.kind for finding in report.findings]


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
def test_markers_and_images_hold_a_run_with_every_fault_to_two_centimetres(direction):
    slips = [slip(23, 5, 8), slip(71, 4, 30), slip(110, 2, -20), slip(160, 30, 1)]
    run = MadeUp(201, 201, direction, markers_every_m=50, slip=slips, reversal=[{"at_m": 130, "length_m": 7}])
    assert run.worst_m(run.fit(seen=[])[0]) > 0.5
    survey, report = run.fit()
    assert run.worst_m(survey) < 0.02
    assert run.wrong_rings(survey) == 0
    assert [finding.moved_m for finding in report.findings] == pytest.approx([0.4, 1.2, -0.4, 0.3], abs=0.02)
    assert report.fitted_wheel_mm == pytest.approx(201, abs=0.05)


def test_the_order_of_the_observations_and_markers_does_not_matter():
    run = MadeUp(31, 199, markers_every_m=10, slip=[slip(12, 3, 40)])
    seen = run.landmarks()
    survey, report = run.fit(seen=seen)
    random.Random(1).shuffle(seen)
    run.markers.reverse()
    again, same = run.fit(seen=seen)
    assert (again.track, same) == (survey.track, report)


def no_joints(run):
    run.joints_m = NO_JOINTS


def no_texture(run):
    run.smooth = (0, 99)


def mixed_rings(run):
    run.joints_m = np.cumsum(run.rng.choice([1.0, 1.2, 1.2, 1.5], 99)) - 3


def tapered_rings_and_no_texture(run):
    run.joints_m += run.rng.normal(0, 0.03, len(run.joints_m))
    no_texture(run)


def one_odd_ring_on_a_smooth_stretch(run):
    run.joints_m[15:] -= 0.2
    run.smooth = (10, 20)
    # A halt there makes the clock say that a long way is missing. This one is whole rings and the odd part.
    late_ns = round((24 + 0.2) / (10 / 3.6) * 1e9)
    run.triggers[20:] = [replace(each, time_ns=each.time_ns + late_ns) for each in run.triggers[20:]]


def rings_wider_than_nominal(run):
    run.joints_m *= 1.01


def a_narrower_section(run):
    run.zoom = lambda at_m: 1.04 if 15 < at_m < 25 else 1


@pytest.mark.parametrize(
    "oddity",
    [
        no_joints,
        no_texture,
        mixed_rings,
        tapered_rings_and_no_texture,
        one_odd_ring_on_a_smooth_stretch,
        rings_wider_than_nominal,
        a_narrower_section,
    ],
)
def test_a_good_wheel_is_never_corrected(oddity):
    run = MadeUp(45, reversal=[{"at_m": 35, "length_m": 3}])
    oddity(run)
    survey, _ = run.fit()
    assert not any(survey.track.offsets_m)
    assert oddity is no_joints or run.wrong_rings(survey) == 0


def test_frames_that_repeat_as_on_the_bench_are_not_taken_for_slip():
    run = MadeUp(30)
    seen = run.landmarks()
    bank = {(frame.camera, frame.trigger.number): landmarks for frame, landmarks in seen}
    for period in (1, 4, 12):
        looped = [(frame, bank[frame.camera, frame.trigger.number % period]) for frame, _ in seen]
        assert not any(run.fit(seen=looped)[0].track.offsets_m)


@pytest.mark.parametrize("length_m", [5, 6])
def test_a_dead_encoder_is_bridged_by_the_joints_and_left_in_doubt_until_a_marker(length_m):
    run = MadeUp(61, markers_every_m=20, slip=[slip(25.2, length_m, 100)])
    survey, report = run.fit()
    assert (kinds(report), report.worst_error_m < 0.05) == (["dead_encoder"], True)
    run.markers = []
    survey, report = run.fit()
    assert run.worst_m(survey) < 0.02
    assert "out by whole rings" in report.findings[0].text
    assert survey.error_m(START_M + 20) < 0.2 < 1.2 < survey.error_m(START_M + 40)


def test_markers_put_right_a_dead_encoder_that_the_clock_gets_whole_rings_wrong():
    run = MadeUp(61, 201, markers_every_m=20, slip=[slip(25.2, 5, 100)])
    broken = np.diff([trigger.time_ns for trigger in run.triggers[30:40]]).argmax() + 31
    later = run.triggers[broken].time_ns
    run.triggers, run.markers = (
        [replace(each, time_ns=each.time_ns + 2 * 10**9 * (each.time_ns >= later)) for each in events]
        for events in (run.triggers, run.markers)
    )
    survey, _ = run.fit()
    assert (run.worst_m(survey) < 0.02, run.wrong_rings(survey)) == (True, 0)
    run.markers = []
    survey, _ = run.fit()
    assert 5 < run.worst_m(survey) < survey.track.errors_m[-1]


@pytest.mark.parametrize("percent", [3, 30])
@pytest.mark.parametrize("false_m", [16.5, 16.9, 18.2])
def test_a_false_joint_within_a_slip_does_not_mislead(percent, false_m):
    run = MadeUp(30, slip=[slip(15.2, 5, percent)])
    run.joints_m = np.sort(np.append(run.joints_m, false_m))
    assert run.worst_m(run.fit()[0]) < 0.01


@pytest.mark.parametrize("blurred", [(22, 25), range(20, 29)])
def test_light_slip_is_corrected_where_the_overlap_is_too_small_to_match(blurred):
    run = MadeUp(30, slip=[slip(15.2, 5, 5)])
    seen = run.landmarks()
    for at, (frame, marks) in enumerate(seen):
        if frame.trigger.number in blurred:
            noise = run.rng.normal(0, 25, len(marks.signature.texture)).astype(np.int8).tobytes()
            seen[at] = frame, replace(marks, signature=replace(marks.signature, texture=noise))
    assert run.worst_m(run.fit(seen=seen)[0]) < 0.03


def test_with_no_joints_a_dead_encoder_moves_nothing_but_the_uncertainty_holds_it():
    run = MadeUp(40, slip=[slip(15.2, 5, 100)])
    no_joints(run)
    survey, report = run.fit(rings=Rings())
    assert kinds(report) == ["unsure"]
    assert not any(survey.track.offsets_m)
    assert (np.abs(survey.places_m - run.true_m) <= survey.track.errors_m).all()


def test_with_timed_triggers_the_images_stand_in_for_a_dead_encoder():
    run = MadeUp(30, rig={"trigger": {"mode": "time"}}, slip=[slip(15.2, 6, 100)])
    survey, report = run.fit()
    assert (run.worst_m(survey) < 0.01, kinds(report)) == (True, ["dead_encoder"])


def test_on_a_smooth_lining_the_joints_and_the_clock_correct_slip():
    run = MadeUp(30, slip=[slip(15.2, 2, 15)])
    no_texture(run)
    assert run.worst_m(run.fit()[0]) < 0.01


def test_slip_while_backing_up_is_found_against_the_first_pass():
    run = MadeUp(30, reversal=[{"at_m": 19, "length_m": 6}])
    turn = int(np.diff(run.ahead_m).argmin()) + 1
    run.ahead_m[turn:] -= 0.13
    run.true_m[turn:] -= 0.13
    assert run.worst_m(run.fit()[0]) < 0.005


def test_the_rings_set_the_scale_only_when_their_pitch_is_given():
    run = MadeUp(60, 201)
    survey, report = run.fit()
    assert run.worst_m(survey) > 0.25
    assert "--ring-pitch 1.2" in report.findings[0].text
    assert run.worst_m(run.fit(rings=Rings(pitch_m=1.2))[0]) < 0.01


def test_a_mistyped_marker_and_a_wrong_start_are_outvoted_and_named():
    run = MadeUp(81, 201, markers_every_m=16)
    run.markers[1] = replace(run.markers[1], text="5132")
    run.markers.append(Marker("wet patch", 100, 10**7))
    survey, report = run.fit(start=Chainage(START_M + 10))
    assert run.worst_m(survey) < 0.02
    assert [fit.name for fit in report.markers if not fit.used] == ["start", "5132"]
    assert "The marker 5132 is 100.00 m from where the rest put it" in report.findings[1].text


def test_markers_alone_find_a_dead_encoder_where_there_was_time_for_one():
    run = MadeUp(101, 201, markers_every_m=20, slip=[slip(50, 4, 100)])
    survey, report = run.fit(seen=[], rings=Rings())
    assert (run.worst_m(survey) < 0.03, kinds(report)) == (True, ["dead_encoder"])


def test_markers_past_an_equation_that_was_not_given_are_not_taken_for_slip():
    run = MadeUp(121, markers_every_m=20)
    run.markers[4:] = [replace(marker, text=f"{float(marker.text) + 5}") for marker in run.markers[4:]]
    survey, report = run.fit(seen=[], rings=Rings())
    assert run.worst_m(survey) < 0.01
    assert "chainage equation" in report.findings[-1].text


def test_markers_that_all_disagree_leave_the_start_alone_and_question_the_direction():
    survey, report = MadeUp(61, markers_every_m=20).fit(direction="decreasing")
    assert not any(survey.track.offsets_m)
    assert "the direction" in report.findings[0].text


def test_markers_typed_at_speed_are_smoothed_and_their_bounds_hold():
    held = []
    for seed in range(6):
        run = MadeUp(400, 201, seed=seed)
        for trigger, true_m in list(zip(run.triggers, run.true_m, strict=True))[20::20]:
            late_m = run.rng.normal(0, 0.4)
            run.markers.append(Marker(f"{true_m - late_m:.3f}", trigger.count, trigger.time_ns + 1))
        survey, _ = run.fit(seen=[])
        assert run.worst_m(survey) < 0.5
        held.append(np.mean(np.abs(survey.places_m - run.true_m) <= survey.track.errors_m))
    assert np.mean(held) > 0.8


def test_rings_are_counted_across_unseen_joints_and_past_false_ones():
    run = MadeUp(40)
    seen = [
        (frame, replace(marks, joints_px=[] if 10 < frame.trigger.number < 20 else marks.joints_px))
        for frame, marks in run.landmarks()
    ]
    # A bracket that every camera takes for a joint, in the middle of a ring.
    seen = [(frame, Landmarks([(255.5, 135.5)]) if frame.trigger.number == 27 else marks) for frame, marks in seen]
    assert run.wrong_rings(run.fit(seen=seen)[0]) == 0


def test_past_a_station_the_rings_have_no_numbers_until_one_is_typed():
    run = MadeUp(70)
    run.joints_m = run.joints_m[(run.joints_m < 10) | (run.joints_m > 50)]
    survey, report = run.fit()
    assert [survey.ring(START_M + ahead_m) for ahead_m in (1, 30, 60)] == [FIRST_RING + 1, None, None]
    assert "No ring is known from K5+050.9" in report.findings[0].text
    run.markers.append(Marker("Ring 1", run.triggers[80].count, run.triggers[80].time_ns))
    assert [run.fit()[0].ring(START_M + ahead_m) for ahead_m in (1, 60, 61.2)] == [FIRST_RING + 1, 1, 2]


def test_known_rings_that_disagree_are_reported():
    run = MadeUp(20)
    run.markers.append(Marker(f"R{FIRST_RING - 10}", run.triggers[16].count, run.triggers[16].time_ns))
    assert "Check --ring-numbers" in run.fit()[1].findings[0].text


def test_a_list_of_surveyed_rings_numbers_them_and_sets_the_scale():
    run = MadeUp(100, 201)
    listed = [
        ListedMarker(f"{START_M + FIRST_JOINT_M + 1.2 * n}", "ring", str(FIRST_RING + 1 + n)) for n in (2, 40, 80, 900)
    ]
    survey, report = run.fit(listed, rings=Rings())
    assert (run.worst_m(survey) < 0.01, run.wrong_rings(survey), len(report.markers)) == (True, 0, 4)


def test_an_imported_run_stays_where_it_was_listed_with_no_claim_of_accuracy():
    run = MadeUp(30, slip=[slip(15.2, 2, 15)])
    seen = [(frame, Landmarks(marks.joints_px)) for frame, marks in run.landmarks()]
    survey, _ = run.fit(seen=seen, origin="imported")
    assert (any(survey.track.offsets_m), survey.error_m(START_M)) == (False, None)


def test_distance_that_markers_put_on_is_not_also_reported_as_left_to_the_wheel():
    run = MadeUp(101, markers_every_m=20, slip=[slip(50, 4, 100)])
    survey, report = run.fit(seen=[(frame, Landmarks(marks.joints_px)) for frame, marks in run.landmarks()])
    assert (run.worst_m(survey) < 0.03, kinds(report)) == (True, ["dead_encoder"])


def test_a_lining_that_repeats_does_not_hide_that_the_vehicle_backed_up():
    run = MadeUp(40.1, reversal=[{"at_m": 30, "length_m": 12}])
    seen = run.landmarks()
    # The first frames after backing up look like those that would have come next.
    back = int(np.diff(run.ahead_m).argmin()) + 1
    onward = {(f.camera, f.trigger.number): marks for f, marks in MadeUp(40.1).landmarks()}
    seen = [
        (f, replace(m, signature=onward[f.camera, back].signature) if f.trigger.number == back else m) for f, m in seen
    ]
    assert run.worst_m(run.fit(seen=seen)[0]) < 0.03
