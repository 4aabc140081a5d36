"""The real graph, in its own processes, with workers and the supervisor killed under it."""

import os
import shutil
import signal
import time

import pytest

from tests.command import descendants, is_alive, rows, start, summary, tunnelrig, wait_for, worker
from tests.faults import analysed


def register(result):
    return (result / "register.csv").read_bytes(), (result / "centrelines.json").read_bytes()


def finish(process, status=0):
    output = process.communicate(timeout=200)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def test_replay_gives_the_register_of_the_live_analysis_every_time(small_demo, tmp_path):
    assert len(rows(small_demo / "result" / "register.csv")) > 10
    for _ in range(2):
        tunnelrig("replay", small_demo / "run", "--out", tmp_path)
        assert register(tmp_path) == register(small_demo / "result")


def test_analysis_that_falls_behind_catches_up_from_disk(small_demo, tmp_path):
    process = start("replay", small_demo / "run", "--out", tmp_path, "--speed", 20)
    wait_for(lambda: analysed(tmp_path))
    detectors = [pid for pid, title in descendants(process.pid).items() if "detect" in title]
    for pid in detectors:
        os.kill(pid, signal.SIGSTOP)
    assert analysed(tmp_path) < 64
    wait_for(lambda: "64 of 64 frames" in process.stdout.readline())
    for pid in detectors:
        os.kill(pid, signal.SIGCONT)
    finish(process)
    assert register(tmp_path) == register(small_demo / "result")


@pytest.mark.parametrize(
    "titles",
    [["detect-1"], ["sync", "source-3", "record-4", "log"], ["match", "store", "locate", "merge", "publish"]],
    ids=" ".join,
)
def test_killing_workers_mid_run_loses_no_frame_and_changes_no_row(small_demo, small_rig, tmp_path, titles):
    process = start("demo", "--config", small_rig, "--length", 12, "--seed", 3, "--out", tmp_path)
    pids = [worker(process, title) for title in titles]
    wait_for(lambda: analysed(tmp_path / "result") >= 10)
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    output = finish(process)
    assert all(f"{title} was restarted" in output for title in titles)
    assert register(tmp_path / "result") == register(small_demo / "result")
    assert summary(tmp_path / "result")["frames_analysed"] == 64
    assert "64 frames whole + 0 lost" in tunnelrig("verify", tmp_path / "run").stdout


def test_killing_the_fork_server_replaces_every_worker_and_changes_no_row(small_demo, tmp_path):
    process = start("replay", small_demo / "run", "--out", tmp_path, "--speed", 15)
    wait_for(lambda: analysed(tmp_path))
    (server,) = (pid for pid, title in descendants(process.pid).items() if "multiprocessing.forkserver" in title)
    os.kill(server, signal.SIGKILL)
    assert "source-4 was restarted" in finish(process)
    assert register(tmp_path) == register(small_demo / "result")


def test_a_worker_that_keeps_dying_fails_the_job(small_demo, tmp_path):
    process = start("replay", small_demo / "run", "--out", tmp_path, "--speed", 1)
    wait_for(lambda: analysed(tmp_path))
    killed = set()

    def kill_each_successor():
        for pid, title in descendants(process.pid).items():
            if title == "tunnelrig locate" and pid not in killed:
                killed.add(pid)
                os.kill(pid, signal.SIGKILL)
        return len(killed) == 6

    wait_for(kill_each_successor)
    assert "Error: Analysis has stopped: locate kept failing" in finish(process, status=1)
    assert summary(tmp_path)["problems"]


def test_rows_appear_during_the_run_and_ctrl_c_drains_it(small_rig, tmp_path):
    process = start("demo", "--config", small_rig, "--length", 2000, "--out", tmp_path)
    path = tmp_path / "result" / "register.csv"
    wait_for(lambda: path.exists() and rows(path))
    os.killpg(process.pid, signal.SIGINT)
    assert "Stopped after" in finish(process, status=1)
    counts = summary(tmp_path / "result")
    assert 0 < counts["frames_expected"] == counts["frames_recorded"] == counts["frames_analysed"]
    assert "intact" in tunnelrig("verify", tmp_path / "run").stdout


def test_ctrl_c_while_a_replay_is_starting_leaves_the_earlier_result(small_demo, tmp_path):
    shutil.copytree(small_demo, tmp_path / "night")
    run, result = tmp_path / "night" / "run", tmp_path / "night" / "result"
    before = register(result), analysed(result)
    process = start("replay", run, "--out", result)
    detector = wait_for(lambda: [pid for pid, title in descendants(process.pid).items() if "detect-1" in title])[0]
    os.kill(detector, signal.SIGSTOP)  # it is loading its models
    os.kill(process.pid, signal.SIGINT)
    assert "nothing was changed" in finish(process, status=1)
    assert (register(result), analysed(result)) == before


@pytest.mark.parametrize("command", ["simulate", "demo"])
def test_a_second_ctrl_c_still_leaves_a_whole_run(small_rig, tmp_path, command):
    run = tmp_path / "run"
    process = start(command, "--config", small_rig, "--length", 2000, "--out", tmp_path if command == "demo" else run)
    wait_for(lambda: list(run.glob("camera01/*.mcap")))
    os.kill(source := worker(process, "source-1"), signal.SIGSTOP)  # so that it is still finishing at the second
    for _ in range(2):
        os.kill(process.pid, signal.SIGINT)
        time.sleep(0.5)
    os.kill(source, signal.SIGCONT)
    assert "Stopped after" in finish(process, status=1)
    assert "intact" in tunnelrig("verify", run).stdout


def test_killing_the_supervisor_leaves_no_process_and_every_frame_so_far(small_rig, tmp_path):
    process = start("demo", "--config", small_rig, "--length", 2000, "--out", tmp_path)
    seen = wait_for(lambda: (count := analysed(tmp_path / "result")) >= 10 and count)
    family = descendants(process.pid)
    process.kill()
    process.communicate(timeout=60)
    wait_for(lambda: not any(map(is_alive, family)))
    assert "cut short" in tunnelrig("verify", tmp_path / "run", status=1).stdout
    assert "is damaged" in tunnelrig("replay", tmp_path / "run", "--out", tmp_path / "again").stderr
    assert summary(tmp_path / "again")["frames_analysed"] >= seen
