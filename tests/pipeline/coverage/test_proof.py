import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from models.findings import Findings
from pipeline.coverage.glimpses import glimpse
from pipeline.coverage.proof import NO_OVERLAP, TOO_FAR_APART, coverage
from pipeline.coverage.shots import NOT_ANALYSED
from pipeline.register.analysis import Analysis
from pipeline.register.records import Observation
from pipeline.register.result import Result
from rig.run.reader import Run
from tests.command import tunnelrig
from tests.large_result import LOST, START_M, made_up_manifest, made_up_result

STEADY = np.arange(60) * 0.75
FRAME_M = 0.91


def proof(folder, places_m=STEADY, faults=None, manifest=None, finished=True):
    return coverage(Result.open(made_up_result(folder, manifest or made_up_manifest(), places_m, (), faults, finished)))


def imported(folder, images, pitch_m, offsets_mm=None):
    """Flat images at 1 mm a pixel, glimpsed as analysis would."""
    lines = ["file,camera,chainage,offset_mm"]
    for index, image in enumerate(images):
        if image is not None:
            cv2.imwrite(str(folder / f"{index}.png"), image)
            lines.append(f"{index}.png,left,{100 + index * pitch_m},{offsets_mm[index] if offsets_mm else 0}")
    (folder / "frames.csv").write_text("\n".join(lines))
    tunnelrig("import", folder, "--out", folder / "run", "--mm-per-px", 1)
    run = Run(folder / "run")
    result = Analysis.for_run(folder / "result", run.path, run.manifest)
    for stored in run.frames(0).values():
        image = run.read(stored, np.empty(512 * 512, np.uint8))
        result.observe(Observation(stored.frame, Findings([], []), glimpse=glimpse(image)))
    return coverage(result)


@pytest.mark.parametrize("camera", [{}, {"roll_deg": 180}, {"roll_deg": 2, "tilt_deg": 3}])
def test_a_clean_run_has_no_holes(tmp_path, camera):
    shown = proof(tmp_path, manifest=made_up_manifest(all_cameras={"width": 32, "height": 17} | camera))
    assert (shown.good_share, shown.holes, shown.reruns, shown.remarks) == (1, [], [], [])
    assert shown.end_m - shown.start_m == pytest.approx(STEADY[-1] + FRAME_M, abs=0.03)
    assert shown.round_end_m - shown.round_start_m == pytest.approx(0.75 * np.pi * 5.4, abs=0.05)


@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_lost_frames_make_one_hole_less_what_their_neighbours_show(tmp_path, direction, sign):
    shown = proof(
        tmp_path, faults={(1, n): "lost" for n in range(10, 14)}, manifest=made_up_manifest(direction=direction)
    )
    (hole,), (rerun,) = shown.holes, shown.reruns
    assert (hole.state, hole.camera, hole.cause) == ("missed", "cam2", LOST)
    ends = sorted(START_M + sign * metres for metres in (9 * 0.75 + FRAME_M / 2, 14 * 0.75 - FRAME_M / 2))
    assert [hole.start_m, hole.end_m] == pytest.approx(ends, abs=0.005) == [rerun.start_m, rerun.end_m]
    assert sign * hole.round_start_m < 0
    assert hole.round_end_m - hole.round_start_m == pytest.approx(np.radians(37 * 0.8) * 2.7, abs=0.005)
    assert rerun.reasons == [f"cam2 missed: {LOST}"]
    assert shown.missed_share == pytest.approx(hole.area_m2 / shown.area_m2) == 1 - shown.good_share


def test_dark_frames_are_poor_without_any_live_check(tmp_path):
    shown = proof(tmp_path, faults={(camera, n): "dark" for camera in range(8) for n in range(5, 55)})
    assert [rerun.reasons for rerun in shown.reruns] == [["All cameras poorly imaged: dark"]]
    assert (shown.poor_share, shown.missed_share) == (pytest.approx(0.827, abs=0.005), 0)


def test_reversing_and_running_a_stretch_again_heals_it(tmp_path):
    faults = {(4, 10): "lost", (4, 11): "dark", (4, 12): "lost"}
    assert len(proof(tmp_path / "once", STEADY[:20], faults).holes) == 3
    assert proof(tmp_path / "twice", np.r_[STEADY[:20], STEADY[8:20] + 0.3], faults).holes == []


def test_frames_too_far_apart_leave_a_band_unseen(tmp_path):
    shown = proof(tmp_path, np.r_[STEADY[:20], STEADY[20:] + 0.5])
    assert {hole.cause for hole in shown.holes} == {TOO_FAR_APART}
    assert [rerun.end_m - rerun.start_m for rerun in shown.reruns] == [pytest.approx(1.25 - FRAME_M, abs=0.005)]


def test_near_holes_share_a_rerun_and_far_ones_do_not(tmp_path):
    shown = proof(tmp_path, faults={(0, 2): "lost", (7, 6): "lost", (3, 55): "dark"})
    assert [rerun.reasons for rerun in shown.reruns] == [[f"cam1, cam8 missed: {LOST}"], ["cam4 poorly imaged: dark"]]


def test_cameras_that_do_not_overlap_are_not_a_reason_to_run_again(tmp_path):
    shown = proof(tmp_path, manifest=made_up_manifest(camera=[{"angle_deg": -30}, {"angle_deg": 30}]))
    assert ([hole.cause for hole in shown.holes], shown.reruns) == ([NO_OVERLAP], [])
    assert shown.missed_share == pytest.approx(23 / 97, abs=0.005)
    assert "aim the cameras" in shown.remarks[0]


def test_a_camera_mounted_ahead_leaves_no_hole_at_the_ends(tmp_path):
    manifest = made_up_manifest()
    cameras = (replace(manifest.config.cameras[0], ahead_m=2), *manifest.config.cameras[1:])
    assert proof(tmp_path, manifest=replace(manifest, config=replace(manifest.config, cameras=cameras))).holes == []


def test_during_a_run_the_backlog_is_told_from_lost_frames(tmp_path):
    faults = {(camera, n): "behind" for camera in range(8) for n in range(40, 60)} | {(2, 50): "lost"}
    shown = proof(tmp_path, faults=faults, finished=False)
    assert {hole.cause for hole in shown.holes} == {NOT_ANALYSED, LOST}
    assert [rerun.reasons for rerun in shown.reruns] == [[f"cam3 missed: {LOST}"]]
    assert "needs no re-run" in shown.remarks[0]


@pytest.mark.parametrize(("triggers", "reruns"), [(0, 0), (3, 1)])
def test_a_run_with_no_frames_shows_nothing(tmp_path, triggers, reruns):
    shown = proof(tmp_path, STEADY[:triggers], {(camera, n): "lost" for camera in range(8) for n in range(3)})
    assert (shown.missed_share, len(shown.reruns)) == (pytest.approx(1), reruns)


def test_real_photographs_are_good_unless_spoilt_or_left_out(tmp_path, shared_data):
    images = [cv2.imread(str(path), 0) for path in sorted((shared_data / "lining/train/images").iterdir())[::4]]
    images[3], images[6], images[9] = images[3] // 8, cv2.GaussianBlur(images[6], (0, 0), 3), None
    shown = imported(tmp_path, images, 0.512)
    assert [(hole.cause, hole.start_m) for hole in shown.holes] == [
        (cause, pytest.approx(100 + (index - 0.5) * 0.512, abs=0.002))
        for cause, index in (("dark", 3), ("blurred", 6), (TOO_FAR_APART, 9))
    ]
