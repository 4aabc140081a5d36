"""Runs and results on read-only media. File modes don't stop root, so each command gets a read-only mount."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.command import COMMAND, rows

_MOUNT = 'mount --bind media media && mount -o remount,bind,ro media && ! touch media/probe 2>/dev/null && exec "$@"'
_VIEW = """
from pathlib import Path
from pipeline.console.desk import Desk
desk = Desk(Path("media/result"))
print(desk.revision(), desk.register(), desk.mosaic().overview(8, 8).shape)
"""


@pytest.fixture
def work(tmp_path):
    shutil.copytree(Path(__file__).with_name("samples") / "v1", tmp_path / "media")
    return tmp_path


def on_media(work, command, status=0, program=(COMMAND,)):
    whole = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, "sh", *program, *command.split()]
    done = subprocess.run(whole, cwd=work, capture_output=True, text=True, timeout=280)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_run_is_verified_replayed_and_relocated(work):
    assert "3 frames whole" in on_media(work, "verify media/run")
    on_media(work, "replay media/run --model media/model --out result")
    on_media(work, "relocate result --start K9+000")
    assert '"frames_analysed": 3' in (work / "result/summary.json").read_text()


def test_a_result_is_viewed_compared_and_exported(work):
    assert "渗水" in on_media(work, "", program=(sys.executable, "-c", _VIEW))
    on_media(work, "labels media/result --out labels")
    on_media(work, "compare media/result media/result --out changes")
    assert rows(work / "labels/index.csv")
    assert rows(work / "changes/changes.csv")


@pytest.mark.parametrize("command", ["relocate media/result --wheel 201", "report media/result"])
def test_a_command_that_writes_to_a_result_says_what_to_do(work, command):
    assert "Work on a copy" in on_media(work, command, status=1).splitlines()[-1]


def test_what_is_still_in_a_results_log_is_not_passed_over(work):
    with closing(sqlite3.connect(work / "media/result/result.sqlite")) as database:
        with database:
            database.execute("UPDATE decisions SET decision = replace(decision, '渗水', 'latest')")
        shutil.copytree(work / "media/result", work / "cut short")
    shutil.rmtree(work / "media/result")
    (work / "cut short").rename(work / "media/result")
    assert "latest" in on_media(work, "", program=(sys.executable, "-c", _VIEW))
