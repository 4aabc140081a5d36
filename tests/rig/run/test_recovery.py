"""Whatever has happened to a run's files, and whatever wrote them."""

import os
import random
import resource
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.errors import InputError
from rig.events import Flaw, Frame, Loss, Marker, Trigger
from rig.run.checks import open_run
from rig.run.legs import BROKE_OFF, end_leg
from rig.run.reader import Run
from rig.run.records import MAGIC, Closed, Continued
from rig.run.verify import verify
from tests.command import tunnelrig
from tests.faults import forge, harm, small_run, whole_frames

FIRST = Trigger(0, 0, 0)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return small_run(tmp_path_factory.mktemp("whole"))


@pytest.fixture
def run(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def read(path):
    run = open_run(path)
    held = ((camera, *each) for camera in run.cameras for each in run.frames(camera).items())
    return {(camera, number) for camera, number, each in held if run.read(each, np.empty(630, np.uint8)) is not None}


@settings(max_examples=60)
@given(seed=st.integers(0), harms=st.integers(1, 5))
def test_every_whole_frame_is_read_and_all_damage_is_told(whole, tmp_path_factory, seed, harms):
    run, dice = shutil.copytree(whole, tmp_path_factory.mktemp("harmed") / "run"), random.Random(seed)
    for _ in range(harms):
        harm(run, dice)
    verdict = verify(open_run(run))
    assert read(run) == whole_frames(run).keys()
    assert verdict.frames_whole == len(whole_frames(run))
    assert verdict.damage


def test_ending_a_leg_logs_what_was_under_way_and_hides_no_damage(run):
    (run / "camera01" / "000001.mcap").unlink()
    os.truncate(run / "camera02" / "000001.mcap", 900)
    (run / "camera02" / "000002.mcap").unlink()
    os.truncate(run / "events" / "000000.mcap", 300)
    end_leg(Run(run))
    verdict = verify(Run(run))
    assert [(gap.camera, gap.first_trigger, gap.frames, gap.cause) for gap in verdict.gaps] == [
        ("cam2", 3, 3, BROKE_OFF)
    ]
    assert [text.split(":")[0] for text in verdict.damage] == [
        "cam1",
        "the run was cut short after K1+003.751",
        "camera01/000001.mcap is missing",
    ]


@pytest.mark.parametrize(
    ("stream", "record"),
    [
        ("events", Trigger(10**12, 0, 0)),
        ("events", Trigger(-1, 0, 0)),
        ("events", Trigger(100_000, 0, 0)),
        ("events", Trigger(6, 10**15, 0)),
        ("events", Trigger(6, 0, 10**30)),
        ("events", Closed(10**12)),
        ("events", Closed(4_000_000)),
        ("events", Continued("K1+000", 0, 0, 10**12)),
        ("events", Marker("K1+000", -(10**15), 0)),
        ("events", Loss(2, FIRST, "gone")),
        ("events", Flaw(-1, FIRST, "dark")),
        ("camera01", Frame(1, Trigger(6, 0, 0), 9, 70)),
        ("camera01", Frame(0, Trigger(10**12, 0, 0), 9, 70)),
        ("camera01", Frame(0, Trigger(6, 0, 0), 9, 70, shift_m=(1e300, 0))),
    ],
    ids=str,
)
def test_an_absurd_record_with_a_good_checksum_is_refused(run, stream, record):
    forge(run / stream / "000003.mcap", record)
    with pytest.raises(InputError, match="Restore it from another copy"):
        open_run(run)


def test_the_refusal_of_a_huge_run_or_payload_needs_little_memory(run):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    forge(run / "events" / "000001.mcap", Closed(4_000_000))
    assert "know of only 6" in tunnelrig("verify", run, status=2, preexec_fn=cap).stderr
    forge(run / "camera01" / "000003.mcap", Frame(0, Trigger(6, 0, 0), 9, 70), payload_bytes=2**32 - 1)
    done = tunnelrig("replay", run, "--out", run.with_name("result"), status=2, preexec_fn=cap)
    assert "000003.mcap holds a record that no recorder writes" in done.stderr


@pytest.mark.parametrize("name", ["camera01/000001.mcap", "camera02", "events", "telemetry/000000.mcap"])
def test_a_link_that_leads_outside_the_run_is_refused(run, name):
    (run / name).rename(outside := run.with_name("outside"))
    (run / name).symlink_to(outside)
    with pytest.raises(InputError, match="leads outside the run"):
        verify(open_run(run))


def test_a_pipe_is_refused_and_a_far_segment_is_one_line(run):
    shutil.copy(run / "camera01" / "000002.mcap", run / "camera01" / "999999.mcap")
    assert verify(open_run(run)).damage == ["camera01/000003.mcap to 999998.mcap are missing"]
    os.mkfifo(run / "camera01" / "000003.mcap")
    with pytest.raises(InputError, match="isn't a file"):
        open_run(run)


def test_a_file_of_false_magics_is_refused(run):
    (run / "camera01" / "000003.mcap").write_bytes((MAGIC + b"\0\0\1\0") * 200_000)
    with pytest.raises(InputError, match="no recorder writes"):
        open_run(run)
