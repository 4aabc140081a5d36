"""Markers and ring lists that could lead the fit astray."""

import pytest
from msgspec.structs import replace

from calibration.line import Rings
from pipeline.track.records import ListedMarker
from tests.made_up_track import FIRST_JOINT_M, FIRST_RING, START_M, MadeUp


def mistyped(marker, by_m):
    return replace(marker, text=f"{float(marker.text) + by_m}", time_ns=marker.time_ns - 1000)


def test_a_marker_that_is_typed_again_at_the_same_place_is_corrected():
    run = MadeUp(110, markers_every_m=100)
    run.markers.insert(0, mistyped(run.markers[0], 2))
    survey, report = run.fit(seen=[])
    assert run.worst_m(survey) < 0.03
    assert [each.text for each in report.findings if each.kind == "marker"] == [
        f"The marker {run.markers[0].text} isn't used, as {run.markers[1].text} was given later at the same place."
    ]


@pytest.mark.parametrize(("by_m", "is_reported"), [(0.5, False), (2.5, True)])
def test_a_lone_marker_that_stretches_the_run_beyond_belief_is_reported(by_m, is_reported):
    run = MadeUp(110, markers_every_m=100)
    run.markers = [mistyped(run.markers[0], by_m)]
    assert any("One marker alone" in each.text for each in run.fit(seen=[])[1].findings) == is_reported


def listed_ring(index):
    return ListedMarker(f"{START_M + FIRST_JOINT_M + 1.2 * index:.3f}", "ring", str(FIRST_RING + 1 + index))


def test_a_listed_ring_behind_the_start_does_not_hide_those_on_the_run():
    run = MadeUp(40)
    assert run.wrong_rings(run.fit([listed_ring(-10), listed_ring(25)], rings=Rings())[0]) == 0


def test_a_listed_ring_that_the_wheel_could_take_for_its_neighbour_numbers_nothing():
    run = MadeUp(130, 201.5)
    survey, report = run.fit([listed_ring(100)], rings=Rings())
    assert set(survey.track.rings) == {None}
    assert any("Give `relocate --ring` too" in each.text for each in report.findings)
