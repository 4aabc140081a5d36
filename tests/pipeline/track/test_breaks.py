"""The track of a run that was continued after a restart."""

import numpy as np
import pytest

from pipeline.track.records import ListedMarker
from rig.continued import ContinuedSync
from rig.events import Trigger
from rig.run.legs import Leg
from sim.scripted import ScriptedSync
from tests.made_up_track import FIRST_RING, START_M, MadeUp


def continued(moved_m, direction="increasing", **journey):
    """60 m on a wheel that is 1% out, a break in which the vehicle moves, and 30 m more."""
    run = MadeUp(130, 202, direction, **journey)
    first, sign, wheel = 80, run.manifest.sign, run.manifest.config.wheel
    start_m = run.ahead_m[first - 1] + moved_m
    leg = Leg(first, wheel.counts(start_m), 0, f"{START_M + sign * start_m:.3f}")
    fresh = [Trigger(each.number, each.count, each.time_ns + 3600 * 10**9) for each in run.triggers[:40]]
    device = ContinuedSync(ScriptedSync(fresh, None), leg, wheel)
    device.start()
    second = [device.poll(0)[0] for _ in fresh]
    run.markers = [each for each in run.markers if each.time_ns < run.triggers[first].time_ns]
    run.markers.append(leg.opening(second[0]))
    run.triggers = [*run.triggers[:first], *second]
    run.ahead_m = np.concatenate([run.ahead_m[:first], start_m + run.ahead_m[:40]])
    run.true_m = START_M + sign * run.ahead_m
    return run


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@pytest.mark.parametrize("moved_m", [-6.1, -0.9, -0.3, 0, 0.4, 1.1, 20])
def test_both_legs_are_placed_rightly_wherever_the_vehicle_went_meanwhile(moved_m, direction):
    run = continued(moved_m, direction, markers_every_m=25)
    survey, report = run.fit()
    assert run.worst_m(survey) < 0.03
    assert run.wrong_rings(survey) == 0
    assert all(marker.used for marker in report.markers)
    assert [finding.kind for finding in report.findings] == ["break"]
    assert report.worst_error_m < 0.1


def test_a_lining_that_repeats_itself_does_not_overrule_the_crew():
    run = continued(24.6, markers_every_m=25)
    run.ahead_m[80:] -= 24  # so its pictures are those of twenty rings back
    assert run.worst_m(run.fit()[0]) < 0.03


def test_the_first_legs_error_is_not_carried_into_the_second():
    run = continued(20)
    errors_m = np.abs(run.fit()[0].places_m - run.true_m)
    assert errors_m[79] > 0.5
    assert errors_m[80] < 0.01


def test_rings_are_not_counted_across_a_break_that_may_be_a_ring_out():
    run = continued(20)
    survey, report = run.fit()
    assert (survey.ring(survey.places_m[40]), survey.ring(survey.places_m[100])) == (FIRST_RING + 25, None)
    assert [finding.kind for finding in report.findings if "No ring is known" in finding.text] == ["rings"]
    assert report.fitted_wheel_mm is None, "no length was measured"
    listed = ListedMarker(f"{START_M + run.joints_m[73]:.3f}", "ring", str(FIRST_RING + 71))
    assert run.wrong_rings(run.fit([listed])[0]) == 0


def test_a_start_that_was_a_kilometre_out_can_be_corrected_by_the_name_that_was_typed():
    run = continued(1020)
    run.true_m[80:] -= 1000
    typed = run.markers[-1].text
    survey, _ = run.fit([ListedMarker(f"{run.true_m[80]:.3f}", "marker", f"{typed}0 m")], seen=[])
    assert abs(survey.places_m[80] - run.true_m[80]) < 0.01


def test_a_drivers_successor_is_given_its_own_numbers_back():
    class Driver:
        def start(self, after):
            self.after = after

        def poll(self, timeout_s):
            return [Trigger(0, 0, 5, 1), Trigger(1, 9, 6, 1)]

    device = ContinuedSync(driver := Driver(), Leg(7, -300), MadeUp(1).manifest.config.wheel)
    given = device.poll(0)
    assert [(each.number, each.count) for each in given] == [(7, -300), (8, -291)]
    for trigger, own in zip(given, driver.poll(0), strict=True):
        device.start(trigger)
        assert driver.after == own
