import os
import shutil
import signal
import socket
import sys
from contextlib import closing
from pathlib import Path

import pytest

from calibration.errors import InputError
from models.manifest import SHIPPED
from pipeline.cli.reprocessing import reprocess as command
from pipeline.errors import JobError
from pipeline.mosaic.footprints import Footprints
from pipeline.register.result import Result
from pipeline.reprocessing.shelf import Shelf
from pipeline.review.anchoring import sightings
from pipeline.review.decisions import Review
from pipeline.review.records import Judgement
from tests.command import descendants, refusal, rows, start, summary, tunnelrig, wait_for

pytest.importorskip("distributed", reason="the cluster extra isn't installed")

SEGMENTS = 16
# It leads somewhere else in each process, as a mount point does on machines that aren't set up alike.
UNSHARED = Path("/proc/self/cwd")


@pytest.fixture
def reprocess(site):
    """In this process, which spares the imports. It gives the exit status."""
    return lambda *arguments: command.main([*map(str, arguments), "--scheduler", site.address], standalone_mode=False)


@pytest.fixture
def stub(night, tmp_path):
    """The run with only its first two cameras' files, which is quick."""
    return shutil.copytree(night / "run", tmp_path / "run", ignore=shutil.ignore_patterns("camera0[3-8]"))


def assert_same(result, replayed):
    for name in ("register.csv", "centrelines.json"):
        assert (result / name).read_bytes() == (replayed / name).read_bytes()
    assert summary(result) | {"frames_per_s": 0} == summary(replayed) | {"frames_per_s": 0}


def answers(result):
    return list(result.glob(".reprocessing/*.answer"))


def spoil(path):
    with path.open("r+b") as file:
        file.seek(5000)
        file.write(b"rot")


def interrupt_after(monkeypatch, segments):
    put, done = Shelf.put, []

    def counted(*arguments):
        done.append(put(*arguments))
        if len(done) == segments:
            monkeypatch.setattr(Shelf, "put", put)
            raise KeyboardInterrupt

    monkeypatch.setattr(Shelf, "put", counted)


def test_a_local_cluster_stops_at_ctrl_c_resumes_and_replaces_a_killed_worker(night, tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('not the standard library')")
    arguments = ("reprocess", night / "run", "--out", tmp_path, "--workers", 1)
    with start(*arguments, cwd=tmp_path) as process:
        wait_for(lambda: len(answers(tmp_path / "run")) > 1)
        children = descendants(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        said = [line for line in process.communicate(timeout=60)[0].splitlines() if "of 1 runs" not in line]
    assert (process.returncode, said) == (1, ["Error: Interrupted. Give the same command to resume."])
    wait_for(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in children))
    kept = len(answers(tmp_path / "run"))
    with start(*arguments) as process:
        wait_for(lambda: len(answers(tmp_path / "run")) > kept)
        (worker,) = (pid for pid, title in descendants(process.pid).items() if title.startswith("dask worker"))
        os.kill(worker, signal.SIGKILL)
        said = process.communicate(timeout=120)[0]
    assert process.returncode == 0, said
    assert "of them earlier" in said
    assert "Traceback" not in said
    assert_same(tmp_path / "run", night / "result")


def test_the_register_is_replays_across_segments_though_a_worker_is_killed(site, night, tmp_path):
    victim = site.add_worker()
    with start("reprocess", night / "run", "--out", tmp_path, "--scheduler", site.address) as process:
        wait_for(lambda: answers(tmp_path / "run") and site.tasks_in_hand()[victim])
        site.workers[victim].kill()
        said = process.communicate(timeout=120)[0]
    assert process.returncode == 0, said
    assert_same(tmp_path / "run", night / "result")
    assert not answers(tmp_path / "run")
    # Segments part between the frames at K12+309.75 and K12+310.5, each of which shows 0.47 m on either side.
    spans = [
        (float(row["chainage_start_m"]), float(row["chainage_end_m"]), row)
        for row in rows(tmp_path / "run" / "register.csv")
    ]
    assert any(low < 12310.0 and high > 12310.25 and row["kind"] == "crack" for low, high, row in spans)


def test_a_finished_segment_or_run_is_not_analysed_again(site, reprocess, night, tmp_path, monkeypatch, capsys):
    interrupt_after(monkeypatch, 10)
    with pytest.raises(JobError, match="resume"):
        reprocess(night / "run", "--out", tmp_path)
    torn = answers(tmp_path / "run")[0]
    torn.write_bytes(torn.read_bytes()[:-3])
    before = site.tasks_done()
    for _ in range(2):
        assert reprocess(night / "run", "--out", tmp_path) == 0
        assert site.tasks_done() - before == SEGMENTS - 9
        assert_same(tmp_path / "run", night / "result")
    assert "24 of 24 frames analysed (24 of them earlier)" in capsys.readouterr().out


def test_a_model_that_changed_under_one_name_starts_afresh(site, reprocess, stub, tmp_path, monkeypatch):
    preset, out = tmp_path / "mine.toml", tmp_path / "out"
    preset.write_text('cracks = ["linenet"]\n')
    reprocess(stub, "--out", out, "--model", preset)
    register = (out / "run" / "register.csv").read_bytes()
    preset.write_text('cracks = ["linenet"]\n[decision]\nevidence_px = 1\n')
    interrupt_after(monkeypatch, 3)
    with pytest.raises(JobError, match="resume"):
        reprocess(stub, "--out", out, "--model", preset)
    assert (out / "run" / "register.csv").read_bytes() == register
    preset.write_text('cracks = ["linenet"]\n[decision]\nevidence_px = 1e9\n')
    before = site.tasks_done()
    reprocess(stub, "--out", out, "--model", preset)
    assert site.tasks_done() - before == 4
    assert len(register.splitlines()) > 1
    assert rows(out / "run" / "register.csv") == []


def test_reviews_and_corrections_are_kept_and_cleared_observations_are_noticed(reprocess, night, tmp_path):
    result = shutil.copytree(night / "result", tmp_path / "run")
    with closing(Result.open(result, night / "run")) as stored:
        review = Review(stored)
        seen = sightings(review.proposed[0], stored, Footprints(stored))
        review.decide(0, Judgement(review="confirmed", note="seen on site"), seen)
    tunnelrig("relocate", result, "--start", "K20+000")
    corrected = rows(result / "register.csv")
    assert (corrected[0]["review_note"], corrected[-1]["chainage_end"][:3]) == ("seen on site", "K20")
    assert reprocess(night / "run", "--out", tmp_path) == 0
    assert rows(result / "register.csv") == corrected
    with closing(Result.open(result)) as stored, stored.database as database:
        database.execute("DELETE FROM observations WHERE trigger = 1")
    assert reprocess(night / "run", "--out", tmp_path) == 0
    with closing(Result.open(result)) as stored:
        assert len(list(stored.observations())) == 24


def test_damage_is_accounted_for_as_replay_does_until_the_run_is_mended(reprocess, night, stub, tmp_path, capsys):
    spoil(stub / "camera02" / "000000.mcap")
    tunnelrig("replay", stub, "--out", tmp_path / "replayed")
    assert reprocess(stub, "--out", tmp_path / "out") == 0
    assert "is damaged (cam2: 1 frame at K12+309.000: damaged on disk)" in capsys.readouterr().err
    assert_same(tmp_path / "out" / "run", tmp_path / "replayed")
    assert summary(tmp_path / "out" / "run")["frames_analysed"] == 5
    shutil.copy(night / "run" / "camera02" / "000000.mcap", stub / "camera02")
    reprocess(stub, "--out", tmp_path / "out")
    assert summary(tmp_path / "out" / "run")["frames_analysed"] == 6


def test_a_track_that_cannot_be_fitted_still_leaves_a_register(reprocess, stub, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.track.settling.fit_run", lambda *_: 1 / 0)
    assert reprocess(stub, "--out", tmp_path / "out") == 1
    assert "placed by the wheel" in summary(tmp_path / "out" / "run")["problems"][0]
    assert rows(tmp_path / "out" / "run" / "register.csv")
    monkeypatch.undo()
    assert reprocess(stub, "--out", tmp_path / "out") == 0


def test_bad_runs_do_not_stop_the_others(reprocess, stub, tmp_path, capsys):
    out, other = tmp_path / "out", shutil.copytree(stub, tmp_path / "night2" / "run")
    (tmp_path / "photos").mkdir()
    assert reprocess(tmp_path / "gone", stub, tmp_path / "photos", other, "--out", out) == 2
    said = capsys.readouterr()
    assert [line.split(": ")[1] for line in said.err.splitlines() if line.startswith("Error")] == [
        str(tmp_path / "gone"),
        str(tmp_path / "photos"),
    ]
    assert "2 of 4 runs are done" in said.out
    assert sorted(path.name for path in out.iterdir()) == ["night2-run", f"{tmp_path.name}-run"]
    assert_same(out / "night2-run", out / f"{tmp_path.name}-run")


def test_a_worker_that_sees_no_run_or_half_of_it_is_named(site, reprocess, stub, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert reprocess(UNSHARED / "run", "--out", tmp_path / "out") == 1
    assert "can't see the run at" in capsys.readouterr().err
    assert not (tmp_path / "out" / "run").exists()
    shutil.copytree(stub, site.folder / "run", ignore=shutil.ignore_patterns("camera02"))
    assert reprocess(UNSHARED / "run", "--out", tmp_path / "out") == 1
    assert "which is whole here" in capsys.readouterr().err


def test_a_worker_with_another_model_or_release_stops_the_job(site, reprocess, stub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SHIPPED / "linenet", tmp_path / "mine")
    shutil.copytree(SHIPPED / "linenet-outline", site.folder / "mine")
    with pytest.raises(JobError, match=r"Worker tcp://127.0.0.1:\d+: It has another version of the model"):
        reprocess(stub, "--out", tmp_path / "out", "--model", UNSHARED / "mine")
    monkeypatch.setattr("pipeline.reprocessing.cluster.release", lambda: "9.0+new")
    with pytest.raises(JobError, match=r"doesn't have tunnelrig 9.0\+new \(tcp://127.0.0.1:\d+ has \d"):
        reprocess(stub, "--out", tmp_path / "out")


def test_two_commands_do_not_write_one_result(reprocess, stub, tmp_path, capsys):
    (result := tmp_path / "out" / "run").mkdir(parents=True)
    with closing(Shelf(result)):
        assert reprocess(stub, "--out", tmp_path / "out") == 1
    assert "Another reprocess is writing" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_is_named(stub, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.reprocessing.cluster._CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(JobError, match=f"No scheduler answers at {address}"):
            command.main([str(stub), "--out", str(tmp_path / "out"), "--scheduler", address], standalone_mode=False)


def test_losing_the_scheduler_ends_the_wait_for_workers_with_one_line(empty_site, stub, tmp_path):
    with start("reprocess", stub, "--out", tmp_path / "out", "--scheduler", empty_site.address) as process:
        assert any("waiting for a worker" in line for line in process.stdout)
        empty_site.client.close()
        empty_site.scheduler.kill()
        said = [line for line in process.stdout if "of 1 runs" not in line]
    assert process.returncode == 1
    assert said == ["Error: The scheduler was lost. Once it is back, give the same command to resume.\n"]


def test_an_empty_scheduler_address_is_refused(tmp_path):
    assert "not an address" in refusal("reprocess", tmp_path, "--out", tmp_path / "out", "--scheduler", "")


def test_without_the_cluster_extra_it_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="cluster extra"):
        command.main(["run", "--out", str(tmp_path)], standalone_mode=False)
