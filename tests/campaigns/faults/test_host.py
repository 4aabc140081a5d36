"""A live run whose disk fills or stalls, whose shared memory runs out, or whose wall clock is stepped."""

import contextlib
import os
import random
import resource
import shutil
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import pytest

from rig.run.reader import Run
from tests.campaigns.faults.night import SYNCS, WRITES, pause, replayed, verified
from tests.command import summary, wait_for
from tests.faults import whole_frames


@contextlib.contextmanager
def small_disk(place, size):
    """A file system that only its own namespace has. It gives the way to it from here, and the way to enter."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
        pytest.skip("this user can't make a mount namespace")
    script = f'mount -t tmpfs -o size={size} none "$0"; echo; read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, place]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        enter = ("nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials")
        yield Path(f"/proc/{holder.pid}/root{place}"), enter


def fill(folder, leaving=0):
    with (folder / "filler").open("wb", buffering=0) as file, contextlib.suppress(OSError):
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(folder).free - leaving - 1_000_000)
        file.seek(0, os.SEEK_END)
        while shutil.disk_usage(folder).free > leaving:
            file.write(bytes(4096))


@pytest.mark.parametrize(("seed", "leaving"), list(enumerate([0, 0, 8192, 60_000, 200_500_000])))
def test_something_else_fills_the_disk_and_the_run_is_continued_once_there_is_room(night, seed, leaving):
    dice = random.Random(seed)
    (out := night.folder / "out").mkdir()
    with small_disk(out, "230m") as (disk, enter):
        night.start(within=enter)
        night.roll(dice.randint(2, 9))
        pause(dice, 0.25)
        fill(disk, leaving)
        night.ends(1)
        assert "full" in (error := night.output.split("Error: ")[1]) or "space" in error, night.output
        (disk / "filler").unlink()
        full = shutil.copytree(disk / "run", night.folder / "full")
        replayed(full, night.folder / "again")
        night.start("--continue", at="K1+020", within=enter)
        night.roll(3)
        night.stop()
        night.ends(0)
        shutil.copytree(disk, out, dirs_exist_ok=True)
    assert whole_frames(full).keys() < whole_frames(night.run).keys()
    assert "is intact" in verified(night.run)
    assert "and was continued at K1+020.000." in night.output
    assert summary(night.result)["frames_analysed"] == len(whole_frames(night.run))


@pytest.mark.parametrize(("calls", "stall_s"), [(SYNCS, 8), *((WRITES | SYNCS, each) for each in (1, 8, 70))])
def test_the_disk_stalls(night, calls, stall_s, record_property):
    night.start()
    night.roll(4)
    night.control(stalled=calls)
    time.sleep(stall_s)
    assert stall_s == 1 or wait_for(lambda: "nothing has reached the disk" in night.output, 5)
    night.control()
    night.roll(12)
    night.stop()
    night.ends(0)
    night.is_intact()
    counts, run = summary(night.result), Run(night.run)
    record_property("lost", counts["frames_lost"])
    assert (counts["frames_lost"] > 0) == (stall_s > 1 and calls != SYNCS)
    assert all(len(run.triggers()) - 1 in run.frames(camera) for camera in run.cameras)


def test_with_no_memory_for_frames_it_refuses_to_start(night):
    night.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    night.ends(1)
    assert "Error: Can't reserve" in night.output
    assert not (night.folder / "out").exists()


def test_a_full_dev_shm_costs_nothing(night):
    with small_disk("/dev/shm", "2m") as (shared, enter):
        fill(shared)
        night.start(within=enter)
        night.roll(8)
        night.stop()
        night.ends(0)
        assert [path.name for path in shared.iterdir()] == ["filler"]
    assert " + 0 lost" in night.is_intact()


@pytest.mark.parametrize("seed", range(3))
def test_the_wall_clock_is_stepped(night, seed):
    dice = random.Random(seed)
    night.control(step_s=-20 * 365 * 86400)
    night.start()
    for step_s in dice.sample([-86400, -3600, -1, 0, 2, 3600, 400 * 86400], 7):
        night.roll(2)
        pause(dice, 0.25)
        night.control(step_s)
    night.roll(2)
    night.stop()
    night.ends(0)
    assert " + 0 lost" in night.is_intact()
    assert "restarted" not in night.output
    assert (run := Run(night.run)).manifest.created.year < time.gmtime().tm_year - 18
    assert all(0 < after.time_ns - before.time_ns < 5e9 for before, after in pairwise(run.triggers()))
