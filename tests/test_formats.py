"""What each released format stored must keep opening. The samples are synthetic, and are never made again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from mcap.reader import NonSeekingReader

from pipeline.register.files import write_all
from pipeline.register.result import Result
from rig.calibration_file import calibrated
from rig.run.manifest import read_manifest
from tests.command import refusal, rows, tunnelrig


@pytest.fixture(params=sorted(Path(__file__).with_name("samples").iterdir()), ids=lambda path: path.name)
def sample(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "sample")


def test_the_run_is_whole_and_opens_in_the_stock_mcap_reader(sample):
    assert "3 frames whole" in tunnelrig("verify", sample / "run").stdout
    frames = 0
    for path in sample.glob("run/camera01/*.mcap"):
        with path.open("rb") as file:
            frames += len(list(NonSeekingReader(file).iter_messages()))
    assert frames == 3


def test_the_result_gives_back_its_register(sample):
    stored = rows(sample / "result/register.csv")
    (sample / "result/register.csv").unlink()
    with closing(Result.open(sample / "result")) as result:
        assert len(list(result.observations())) == len(result.glimpses()) == result.summary().frames_analysed == 3
        write_all(result)
    written = rows(sample / "result/register.csv")
    assert [{key: row[key] for key in stored[0]} for row in written] == stored


def test_its_review_and_corrections_outlast_merging_again(sample):
    tunnelrig("relocate", sample / "result", "--wheel", 200.6)
    (decided,) = (row for row in rows(sample / "result/register.csv") if row["review"])
    assert (decided["review"], decided["gauged_mm"], decided["review_note"]) == ("confirmed", "1.5", "渗水")
    assert float(decided["chainage_start_m"]) == pytest.approx(3000, abs=3)


def test_the_calibration_applies(sample):
    config = calibrated(read_manifest(sample / "run").config, sample / "calibration.toml")
    assert (config.wheel.diameter_mm, config.cameras[0].tilt_deg, config.cameras[0].gauge.darkness) == (
        200.5,
        0.25,
        0.78,
    )


def test_the_model_runs(sample):
    cv2.imwrite(str(sample / "grey.png"), np.full((50, 70), 128, np.uint8))
    tunnelrig("detect", sample / "grey.png", "--model", sample / "model", "--out", sample / "found")
    assert cv2.imread(str(sample / "found/grey.png"), 0).shape == (50, 70)


def test_each_newer_format_is_refused(sample):
    (sample / "calibration.toml").write_text("version = 99\nnew_key = 1\n")
    refusals = [refusal("relocate", sample / "result", "--calibration", sample / "calibration.toml")]
    with closing(sqlite3.connect(sample / "result/result.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    refusals.append(refusal("relocate", sample / "result"))
    for path in (sample / "run/manifest.json", sample / "model/manifest.json"):
        path.write_text(json.dumps({"version": 99}))
    refusals.append(refusal("verify", sample / "run"))
    refusals.append(refusal("model", "evaluate", sample, "--model", sample / "model"))
    for kind, message in zip(("calibration", "result", "run", "model"), refusals, strict=True):
        assert f"{kind} format 99 is newer" in message
