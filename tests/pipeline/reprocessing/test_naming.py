import shutil
import sqlite3
from contextlib import closing

import pytest

from calibration.chainage import read_chainage
from calibration.errors import InputError
from pipeline.register.analysis import Analysis
from pipeline.reprocessing.naming import result_folders
from rig.config import load_config
from rig.run.manifest import Manifest, create_run, read_manifest


def run_at(path):
    create_run(path, Manifest(load_config(None), "simulated", read_chainage("K1+000")))
    return path


def reprocessed(runs, out):
    """The names that the runs' results get."""
    folders = result_folders(runs, out)
    for run, folder in folders.items():
        Analysis.for_run(folder, run, read_manifest(run)).close()
    return [folder.name for folder in folders.values()]


def test_runs_with_one_name_are_told_apart_by_their_folders(tmp_path):
    runs = [run_at(tmp_path / name) for name in ("night1/run", "night2/Run", "a/up/run", "b/up/run", "spur")]
    assert reprocessed(runs, tmp_path / "out") == ["night1-run", "night2-Run", "a-up-run", "b-up-run", "spur"]


def test_a_run_keeps_its_result_whatever_else_is_listed(tmp_path):
    first, second, third = (run_at(tmp_path / f"night{number}" / "run") for number in (1, 2, 3))
    assert reprocessed([first], tmp_path / "out") == ["run"]
    assert reprocessed([second], tmp_path / "out") == ["night2-run"]
    assert reprocessed([third, second, first], tmp_path / "out") == ["night3-run", "night2-run", "run"]


def test_runs_that_come_to_one_path_in_turn_each_get_a_result(tmp_path):
    names = []
    for _ in range(5):
        names += reprocessed([run_at(tmp_path / "disk" / "run")], tmp_path / "out")
        shutil.rmtree(tmp_path / "disk")
    assert len(set(names)) == 5


def test_a_run_that_is_listed_twice_is_done_once(tmp_path, monkeypatch):
    monkeypatch.chdir(run := run_at(tmp_path / "spur"))
    assert reprocessed([type(run)("."), run], tmp_path / "out") == ["spur"]


def test_a_result_that_is_refused_does_not_hold_up_the_other_runs(tmp_path):
    runs = [run_at(tmp_path / name) for name in "ab"]
    reprocessed(runs, tmp_path / "out")
    with closing(sqlite3.connect(tmp_path / "out" / "b" / "result.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert [each.name for each in result_folders(runs, tmp_path / "out").values()] == ["a", "b"]


def test_no_result_goes_into_a_run(tmp_path):
    first, second = run_at(tmp_path / "runs" / "first"), run_at(tmp_path / "runs" / "second")
    assert reprocessed([first], tmp_path / "runs") == ["runs-first"]
    with pytest.raises(InputError, match="inside the run"):
        result_folders([first, second], second / "results")
