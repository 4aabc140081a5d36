"""Three hours' worth of triggers at 20 km/h, through the real drivers on the bench, with analysis on."""

import numpy as np
import pytest

from tests.campaigns.endless import PERIOD, PITCH_M, SIZE, endless_run
from tests.campaigns.metering import metered
from tests.command import rows, summary

TRIGGERS, A_SECOND = 80_000, 100
KMH = A_SECOND * PITCH_M * 3.6
GROWTH_BYTES = 100  # a trigger, in any process

SCENARIO = f"""
title = "A night, hurried"
long = true
speed = [[0, 0], [10, {KMH}], [{TRIGGERS / A_SECOND + 6}, {KMH}]]
start_count = {2**32 - 40_000_000}  # it wraps 25 km in
chaos = {{ per_s = 0.1, seed = 1 }}

[rig]
camera = [{{}}]
all_cameras = {{ width = {SIZE[0]}, height = {SIZE[1]}, buffers = 256 }}
recording.buffer_frames = 256
analysis = {{ model = "linenet", workers = 3 }}
controller.max_acceleration_m_s2 = 10

[camera]
cam1 = {{ counter_bits = 16, counter_start = 60000 }}

[expect]
triggers = [{TRIGGERS}, {TRIGGERS * 11 // 10}]
lost.any = [1, {TRIGGERS // 20}]
poor.any = [0, {TRIGGERS // 100}]
uncertain = {TRIGGERS // 100}
may_alarm = [
    "overspeed", "recording_behind", "camera_lost", "camera_dead", "line_noise", "controller_reset", "pulses_unknown"
]
"""


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soak")
    (scenario := folder / "night.toml").write_text(SCENARIO)
    frames = endless_run(folder / "frames", range(PERIOD), cameras=1)
    said, samples = metered("hil", scenario, "--frames", frames, "--out", folder / "out", every_s=1, statuses=(0, 1))
    print(said)
    return folder / "out" / "night" / "result", samples, said


def test_the_bench_passes(night):
    """It checks each frame against the one that it served, the summary against the run, and that few were lost."""
    assert "1 passed, 0 failed" in night[2]


def test_the_account_balances_and_every_frame_is_analysed(night):
    account = summary(night[0])
    print({key: value for key, value in account.items() if key.startswith("frames")})
    assert account["frames_expected"] == account["frames_recorded"] + sum(gap["frames"] for gap in account["gaps"])
    assert account["frames_analysed"] == account["frames_recorded"]
    assert account["problems"] == []
    starts_m = np.array([float(row["chainage_start_m"]) for row in rows(night[0] / "register.csv")])
    print(len(starts_m), "rows")
    assert np.histogram(starts_m, 20, (1000, 1000 + TRIGGERS * PITCH_M))[0].min() > TRIGGERS / PERIOD / 20


def test_memory_and_open_files_are_flat_in_every_process(night):
    """From the second tenth of its work, by when every cache is full, to the last. The job's end is measured apart."""
    samples, growing = night[1], []
    assert {"main", "source-1", "record-1", "detect-1", "store", "locate", "merge", "publish"} <= samples.keys()
    for name, its in sorted(samples.items()):
        working = np.array([each[1:] for each in its if each.at_s <= samples["publish"][-1].at_s])
        tenths = (10 * working[:, -1] / working[-1, -1]).astype(int).clip(max=9)
        (early_mb, _, early_files, _), (late_mb, _, late_files, _) = (
            np.median(working[tenths == n], 0) for n in (1, 9)
        )
        growth_bytes = (late_mb - early_mb) * 2**20 / (0.8 * TRIGGERS)
        print(
            f"{name}: heap {early_mb:.1f} to {late_mb:.1f} MB ({growth_bytes:.0f} bytes a trigger), "
            f"{early_files:g} to {late_files:g} files, peak {its[-1].peak_mb:.0f} MB, {its[-1].cpu_s:.0f} s"
        )
        # A queue that has spilt holds a file, and so does a segment that is being synced.
        growing += [name] * bool(growth_bytes > GROWTH_BYTES or late_files > early_files + 2)
    assert growing == []
