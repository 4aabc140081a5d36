import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.command import refusal, rows, summary, tunnelrig

COLUMNS = (
    "id kind chainage_start chainage_end chainage_start_m chainage_end_m ring clock length_mm width_mm "
    "width_max_mm width_low_mm width_high_mm orientation grade confidence review"
)


def test_the_full_size_demo_finds_nine_in_ten_cracks_each_as_one_row(tmp_path):
    output = tunnelrig("demo", "--seed", 8086, cwd=tmp_path).stdout
    true, _, as_one_row, _ = map(int, re.search(r"0\.3 mm or wider(.*)", output)[1].split())
    assert true >= 15
    assert as_one_row >= 0.9 * true
    assert int(re.search(r"False cracks: (\d+)", output)[1]) <= 5
    counts = summary(tmp_path / "demo" / "result")
    assert [counts[f"frames_{name}"] for name in ("expected", "recorded", "lost", "analysed")] == [80, 80, 0, 80]
    register, truth = rows(tmp_path / "demo/result/register.csv"), rows(tmp_path / "demo/run/truth.csv")
    assert list(register[0])[:17] == list(truth[0])[:17] == COLUMNS.split()
    widest = sorted((row for row in truth if row["kind"] == "crack"), key=lambda row: -float(row["width_mm"]))
    for crack in widest[:5]:
        assert any(
            row["kind"] == "crack"
            and all(abs(float(row[key]) - float(crack[key])) < 0.1 for key in ("chainage_start_m", "clock"))
            for row in register
        )


def test_a_seed_always_gives_the_same_tunnel(small_demo, small_rig, tmp_path):
    tunnelrig("simulate", "--config", small_rig, "--length", 12, "--seed", 3, "--out", tmp_path)
    for name in ("truth.csv", "camera04/000001.mcap"):
        assert (tmp_path / name).read_bytes() == (small_demo / "run" / name).read_bytes()


def test_a_jpeg_run_gives_the_same_register_live_and_replayed(small_rig, tmp_path):
    (tmp_path / "rig.toml").write_text(small_rig.read_text() + 'codec = "jpeg"\n')
    tunnelrig("demo", "--config", tmp_path / "rig.toml", "--length", 2, "--out", tmp_path)
    tunnelrig("replay", tmp_path / "run", "--out", tmp_path / "again")
    assert rows(tmp_path / "again" / "register.csv") == rows(tmp_path / "result" / "register.csv") != []


def test_a_damaged_run_is_named_by_verify_and_the_rest_is_replayed(small_demo, tmp_path):
    run = shutil.copytree(small_demo / "run", tmp_path / "run")
    (run / "camera02" / "000001.mcap").unlink()
    with (run / "camera04" / "000000.mcap").open("r+b") as file:
        file.seek(5000)
        file.write(b"rot")
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    output = tunnelrig("verify", run, status=1).stdout
    assert "cam2: 6 frames from K12+304.500 to K12+308.250: missing from disk" in output
    assert "cam4: 1 frame at K12+300.000: damaged on disk, in camera04/000000.mcap" in output
    assert "is damaged" in tunnelrig("replay", run, "--out", tmp_path / "result").stderr
    counts = summary(tmp_path / "result")
    assert (counts["frames_analysed"], counts["frames_lost"], len(counts["gaps"])) == (57, 7, 2)
    assert before == {path: path.stat().st_mtime_ns for path in run.rglob("*")}


def test_nothing_recorded_is_overwritten(small_demo, small_rig, tmp_path):
    assert "never overwritten" in refusal("simulate", "--out", small_demo / "run")
    assert "never overwritten" in refusal("demo", "--out", small_demo)
    assert "inside the run" in refusal("replay", small_demo / "run", "--out", small_demo / "run" / "result")
    tunnelrig("simulate", "--config", small_rig, "--length", 1, "--out", tmp_path)
    assert "result of another run" in refusal("replay", tmp_path, "--out", small_demo / "result")
    assert "intact" in tunnelrig("verify", small_demo / "run").stdout


def test_a_job_that_cannot_start_leaves_an_earlier_result_alone(small_demo, tmp_path):
    demo = shutil.copytree(small_demo, tmp_path / "demo")
    before = (demo / "result" / "register.csv").read_bytes()
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = tunnelrig(
        "replay", demo / "run", "--out", demo / "result", "--backend", "tensorrt", status=1, env=environment
    )
    assert "No usable GPU" in done.stderr
    assert (demo / "result" / "register.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["replay", ".", "--out", "x"], "manifest.json: No such file"),
        (["demo", "--model", "best", "--out", "x"], "No model 'best'. Give one of live"),
        (["demo", "--length", "nan"], "--length"),
        (["simulate"], "Missing option '--out'"),
    ],
)
def test_bad_usage_gets_a_short_message_and_makes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*arguments)
    assert not list(tmp_path.iterdir())


def test_a_users_own_modules_in_the_current_folder_are_not_taken_for_ours(small_demo, tmp_path):
    for name in ("models", "rig", "pipeline"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    tunnelrig("replay", small_demo / "run", "--out", "result", cwd=tmp_path)
    assert summary(tmp_path / "result")["frames_analysed"] == 64


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import pipeline.cli.main", ["numpy", "zmq", "rich"]),
        (
            "import pipeline.job, pipeline.stages.detect, pipeline.cli.simulating",
            ["torch", "onnx", "openvino_telemetry"],
        ),
    ],
)
def test_help_imports_nothing_heavy_and_the_main_job_neither_torch_nor_telemetry(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not set(unwanted) & set(loaded.split())
