"""An interrupted analysis, taken up again by `replay`."""

import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.command import refusal, start, summary, tunnelrig, wait_for, worker
from tests.faults import analysed, outcome


@pytest.fixture(scope="module")
def killed(small_demo, tmp_path_factory):
    """The result of a replay that was killed near its end. Copy it before changing it."""
    result = tmp_path_factory.mktemp("killed")
    with start("replay", small_demo / "run", "--out", result) as process:
        wait_for(lambda: analysed(result))
        os.kill(worker(process, "publish"), signal.SIGSTOP)  # so that it can't finish, however slow we are
        assert "Another tunnelrig is writing" in refusal("replay", small_demo / "run", "--out", result)
        wait_for(lambda: analysed(result) >= 50)
        os.killpg(process.pid, signal.SIGKILL)
    with closing(sqlite3.connect(result / "result.sqlite")) as database, database:
        for table in ("observations", "glimpses", "landmarks"):
            database.execute(f"DELETE FROM {table} WHERE trigger = 15")
    return result


def written(result):
    """A row that is written again gets a new ID."""
    with closing(sqlite3.connect(result / "result.sqlite")) as database:
        return set(database.execute("SELECT rowid, trigger, camera FROM observations"))


def test_only_the_frames_not_yet_stored_are_analysed_and_the_end_is_the_same(killed, small_demo, tmp_path):
    result = shutil.copytree(killed, tmp_path / "result")
    stored, before = analysed(result), written(result)
    done = tunnelrig("replay", small_demo / "run", "--out", result)
    assert f"Resuming: {stored} frames are already analysed" in done.stdout + done.stderr
    assert f"64 analysed ({stored} of them earlier)" in done.stdout
    assert before < written(result)
    assert outcome(result) == outcome(small_demo / "result")


def test_frames_that_have_since_been_damaged_or_lost_leave_the_register(killed, small_demo, tmp_path):
    run, result = shutil.copytree(small_demo / "run", tmp_path / "run"), shutil.copytree(killed, tmp_path / "result")
    for segment in run.glob("camera*/00000[12].mcap"):
        segment.unlink()
    (run / "camera02" / "000000.mcap").unlink()
    with (run / "camera04" / "000000.mcap").open("r+b") as file:
        file.seek(5000)
        file.write(b"rot")
    assert "(17 of them earlier)" in tunnelrig("replay", run, "--out", result).stdout
    resumed = outcome(result)
    # Now it is finished, so it is analysed afresh.
    assert "earlier" not in tunnelrig("replay", run, "--out", result).stdout
    assert outcome(result) == resumed


def test_another_models_work_is_not_taken_over(killed, small_demo, tmp_path):
    run, result = shutil.copytree(small_demo / "run", tmp_path / "run"), shutil.copytree(killed, tmp_path / "result")
    for segment in run.glob("camera0[2-4]/*.mcap"):
        segment.unlink()
    done = tunnelrig("replay", run, "--out", result, "--model", "linenet")
    assert not re.search("Resuming|earlier", done.stdout + done.stderr)
    assert (summary(result)["model"], analysed(result)) == ("linenet", 16)
