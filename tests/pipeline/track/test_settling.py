"""Results whose cracks and landmarks are made up, so that where everything belongs is known exactly."""

from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.errors import InputError
from models.findings import Findings
from models.tracing import Crack
from pipeline.calibrating.wheel import calibrate_wheel
from pipeline.calibrating.wheel_distances import from_run
from pipeline.register.analysis import Analysis
from pipeline.register.measuring import spans
from pipeline.register.patch import resample
from pipeline.register.records import Observation
from pipeline.register.summary import Summary
from pipeline.track.numbering import RingCounter
from pipeline.track.settling import settle
from pipeline.track.survey import Survey
from rig.calibration_file import read_calibration
from rig.events import Loss
from rig.run.ledger import Setbacks
from rig.run.manifest import create_run
from rig.run.records import Closed
from rig.run.writer import LogWriter
from tests.made_up_track import START_M, MadeUp

# Oblique, so that a frame that is out of place along the track breaks them. The last runs right through a slip.
CRACKS = [np.array([(at_m, -0.3), (at_m + 1.1, 0.3)]) for at_m in np.arange(1, 38, 0.9)]
CRACKS += [np.array([(8.0, 0.5), (19.0, 0.6)])]


def made_up(folder, run):
    create_run(folder / "run", run.manifest)
    with closing(LogWriter(folder / "run")) as log:
        for record in (*run.triggers, *run.markers, Closed(len(run.triggers))):
            log.write(record)
    result = Analysis.for_run(folder / "result", folder / "run", run.manifest)
    view = run.manifest.config.view(1)
    for frame, landmarks in run.landmarks():
        paths = []
        for crack in CRACKS if frame.camera == 1 else ():
            pixels = view.to_pixels(resample(crack, 0.02) - (run.ahead_m[frame.trigger.number], 0))
            inside = ((pixels >= 0) & (pixels <= (511, 271))).all(axis=1)
            paths += [list(map(tuple, pixels[span].round().astype(int).tolist())) for span in spans(inside)]
        result.observe(Observation(frame, Findings([Crack([path], 0.99) for path in paths], []), landmarks))
    lost = Setbacks([Loss(0, run.triggers[-1], "a test")]).gaps(run.manifest)
    return result, Summary(0, 0, 0, 0, 0, 0, "none", "made up", lost, [], [])


@pytest.mark.parametrize("wheel_mm", [201, 196])
def test_each_crack_is_one_row_in_its_true_place_across_slip_and_a_reversal(tmp_path, wheel_mm):
    slips = [{"at_m": 12, "length_m": 3, "percent": 6}, {"at_m": 27, "length_m": 1, "percent": -10}]
    run = MadeUp(40.1, wheel_mm, markers_every_m=20, slip=slips, reversal=[{"at_m": 30, "length_m": 6}])
    result, summary = made_up(tmp_path, run)
    summary = settle(result, summary)
    found = sorted((each.row.chainage_start_m, each.row.chainage_end_m) for each in result.defects())
    true = sorted(tuple(sorted(START_M + crack[:, 0])) for crack in CRACKS)
    assert np.array(found) == pytest.approx(np.array(true), abs=0.012)
    assert len(list(result.defects("merged"))) > len(CRACKS)
    for defect in result.defects():
        along_m = np.concatenate(defect.lines)[:, 0]
        assert along_m.min() == pytest.approx(defect.row.chainage_start_m, abs=0.005)
    assert summary.gaps[0].chainage_start_m == pytest.approx(run.true_m[-1], abs=0.01)


def test_a_new_start_merges_again_only_the_frames_near_a_slip(tmp_path):
    run = MadeUp(40.1, slip=[{"at_m": 30, "length_m": 1, "percent": 6}])
    result, summary = made_up(tmp_path, run)
    settle(result, summary)
    before, again = list(result.defects()), []
    moved = replace(run.manifest, start=replace(run.manifest.start, metres=START_M + 250))
    settle(result, summary, replace(result.corrections(), manifest=moved), lambda: again.append(None))
    assert 0 < len(again) < len(run.triggers)
    assert [each.row.id for each in result.defects()] == [each.row.id for each in before]
    starts_m = [each.row.chainage_start_m - 250 for each in result.defects()]
    assert starts_m == pytest.approx([each.row.chainage_start_m for each in before], abs=0.0011)


def test_a_result_calibrates_the_wheel_through_slip_and_the_bare_run_is_refused(tmp_path):
    slips = [{"at_m": 5, "length_m": 3, "percent": 6}, {"at_m": 25, "length_m": 3, "percent": 100}]
    made_up(tmp_path, MadeUp(80.1, 201, markers_every_m=20, slip=slips))
    said = calibrate_wheel(from_run(tmp_path / "result", None), out := tmp_path / "calibration.toml")
    assert read_calibration(out).wheel["diameter_mm"] == pytest.approx(201, abs=0.03)
    assert "Left out: 5020.0 to 5040.0 has a stretch that the wheel missed." in said
    with pytest.raises(InputError, match="doesn't agree with the others"):
        calibrate_wheel(from_run(tmp_path / "run", None), out)


def test_working_on_a_few_points_at_a_time_changes_no_row(tmp_path, monkeypatch):
    run = MadeUp(40.1, 201, markers_every_m=20, slip=[{"at_m": 12, "length_m": 3, "percent": 6}])
    result, summary = made_up(tmp_path, run)
    whole = settle(result, summary), list(result.defects())
    for size in ("adjustment._POINTS_AT_ONCE", "moving._POINTS_AT_ONCE", "joints._FRAMES_AT_ONCE"):
        monkeypatch.setattr(f"pipeline.track.{size}", 7)
    assert (settle(result, summary), list(result.defects())) == whole


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@pytest.mark.parametrize("counts_at", [(0, 10, 100, 190, 250, 300), ()], ids=["as it goes", "after a restart"])
def test_rings_are_counted_during_a_run_from_only_its_latest_frames(monkeypatch, direction, counts_at):
    monkeypatch.setattr("pipeline.track.numbering._BLOCK", 8)
    monkeypatch.setattr("pipeline.track.numbering._BLOCKS_KEPT", 3)
    run = MadeUp(90.1, direction=direction)
    seen, counter = sorted(run.landmarks(), key=lambda each: each[0].trigger.number), RingCounter(run.manifest)
    for stored in (*counts_at, len(seen)):
        track = counter.track(lambda first, stored=stored: seen[3 * first : stored])
    counted, fitted = Survey(run.manifest, track), run.fit(seen=seen)[0]
    middles_m = START_M + run.manifest.sign * (run.joints_m[65:78] + 0.6)
    assert [counted.ring(at_m) for at_m in middles_m] == [fitted.ring(at_m) for at_m in middles_m] != [None] * 13
    assert counted.ring(run.true_m[40]) is None
