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
analysis.model = "linenet"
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
    said, samples = metered("hil", scenario, "--frames", frames, "--out", folder / "out", every_s=1)
    print(said)
    return folder / "out" / "night" / "result", samples


def test_the_account_balances_and_every_frame_is_analysed(night):
    """The bench has checked each frame against the one that it served, and the summary against the run."""
    account = summary(night[0])
    print({key: value for key, value in account.items() if key.startswith("frames")})
    assert account["frames_expected"] == account["frames_recorded"] + sum(gap["frames"] for gap in account["gaps"])
    assert account["frames_analysed"] == account["frames_recorded"]
    assert account["problems"] == []
    starts_m = np.array([float(row["chainage_start_m"]) for row in rows(night[0] / "register.csv")])
    print(len(starts_m), "rows")
    assert np.histogram(starts_m, 20, (1000, 1000 + TRIGGERS * PITCH_M))[0].min() > TRIGGERS / PERIOD / 20


def test_memory_and_open_files_are_flat_in_every_process(night):
    """From the second tenth of the drive to the last, by when every cache is full."""
    samples = night[1]
    began_s, ended_s = samples["sync"][0].at_s, samples["sync"][-1].at_s
    growths = {}
    for name, its in sorted(samples.items()):
        tenths = [int(10 * (each.at_s - began_s) / (ended_s - began_s)) for each in its]
        early, late = ([each for each, tenth in zip(its, tenths, strict=True) if tenth == n] for n in (1, 9))
        heaps_mb, files = (
            [np.median([getattr(each, field) for each in some]) for some in (early, late)]
            for field in ("heap_mb", "files")
        )
        growths[name] = (heaps_mb[1] - heaps_mb[0]) * 2**20 / (0.8 * TRIGGERS), files[1] - files[0]
        print(f"{name}: heap {heaps_mb[0]:.1f} to {heaps_mb[1]:.1f} MB, files {files}, peak {its[-1].peak_mb:.0f} MB")
    assert {"main", "source-1", "record-1", "detect-1", "store", "locate", "merge", "publish"} <= growths.keys()
    # A queue that has spilt to disk holds one file.
    assert {name: each for name, each in growths.items() if each[0] > GROWTH_BYTES or each[1] > 1} == {}
