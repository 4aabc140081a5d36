"""Preflight, the detect stage and whole runs, on the stand-in."""

import os
import shutil
from functools import partial

import pytest
from msgspec.structs import replace

from pipeline.preflight.host import check_analysis
from rig.config import AnalysisSettings, load_config
from rig.run.reader import Run
from tests.command import rows, summary, tunnelrig

TINY_RIG = "[all_cameras]\nwidth = 400\nheight = 224\n"


@pytest.fixture
def tiny_rig(tmp_path):
    (tmp_path / "rig.toml").write_text(TINY_RIG)
    return tmp_path / "rig.toml"


@pytest.mark.parametrize(
    ("backend", "fault", "status", "text"),
    [
        ("tensorrt", "", "OK", "runs on tensorrt"),
        ("tensorrt", "no-driver", "NO-GO", "No usable GPU"),
        ("tensorrt", "blank", "NO-GO", "disagrees with the CPU"),
        ("tensorrt", "blank-wrapped", "NOTE", "sent to the GPU singly"),
        ("auto", "no-driver", "NOTE", "runs on cpu"),
    ],
)
def test_preflight_refuses_a_rig_that_asks_for_tensorrt_and_cannot_have_it(
    gpu, tiny_rig, monkeypatch, backend, fault, status, text
):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    check = check_analysis(replace(load_config(tiny_rig), analysis=AnalysisSettings("linenet", backend)), None)
    assert (check.status, text in check.text) == (status, True), check.text


def test_a_gpu_that_fails_in_mid_batch_loses_and_repeats_no_frame(gpu_for_commands, tiny_rig, tmp_path, monkeypatch):
    def replay(name):
        one_detector = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
        return tunnelrig(
            "replay", tmp_path / "run", "--out", tmp_path / name, "--model", "linenet", preexec_fn=one_detector
        )

    tunnelrig("simulate", "--config", tiny_rig, "--length", 3, "--seed", 3, "--out", tmp_path / "run")
    replay("steady")
    monkeypatch.setenv("STAND_IN_FAULT", "dies")
    monkeypatch.setenv("STAND_IN_LAUNCHES", "17")  # five of them are at the start
    done = replay("failing")
    assert "detect-1 was restarted: The GPU failed" in done.stderr
    for result in ("steady", "failing"):
        assert (summary(tmp_path / result)["frames_analysed"], summary(tmp_path / result)["backend"]) == (
            32,
            "tensorrt",
        )
    assert rows(tmp_path / "failing" / "register.csv") == rows(tmp_path / "steady" / "register.csv") != []


@pytest.mark.skipif(not shutil.which("cc"), reason="the bench's cameras need a C compiler")
def test_recording_goes_on_when_tensorrt_is_asked_for_and_is_wrong(gpu_for_commands, tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "blank")
    (tmp_path / "wrong.toml").write_text(
        'title = "Wrong"\nspeed = [[0, 15], [1.5, 15]]\n[rig.analysis]\nbackend = "tensorrt"\n[expect]\nstatus = 1\n'
        'alarms = ["failed analysis"]\ntriggers = [8, 16]\nsays = ["Analysis has stopped", "disagrees with the CPU"]\n'
    )
    assert " 0 lost" in tunnelrig("hil", tmp_path / "wrong.toml", "--out", tmp_path / "out").stdout
    assert len(Run(tmp_path / "out" / "wrong" / "run").triggers()) >= 8
