"""A run's files are cut, flipped, zeroed and removed."""

import random
import shutil

import pytest

from tests.campaigns.faults.night import replayed, verified
from tests.command import tunnelrig
from tests.faults import harm, whole_frames

RIG = "all_cameras = { width = 256, height = 136 }\ncamera = [{}, {}]\nrecording.segment_frames = 4\n"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "rig.toml").write_text(RIG)
    tunnelrig("simulate", "--config", folder / "rig.toml", "--length", 9, "--out", folder / "run")
    return folder / "run"


def harmed(whole, folder, seed):
    run, dice = shutil.copytree(whole, folder / f"run{seed}"), random.Random(seed)
    for _ in range(dice.randint(1, 4)):
        harm(run, dice)
    return run


def test_verify_counts_every_whole_frame_and_names_the_rest(whole, tmp_path):
    for seed in range(1000):
        said = verified(run := harmed(whole, tmp_path, seed))
        assert "is damaged" in said, seed
        assert "12 triggers" in said or "cut short" in said, seed
        assert whole_frames(run).keys() <= whole_frames(whole).keys()
        shutil.rmtree(run)


@pytest.mark.parametrize("seed", range(20))
def test_replay_uses_the_rest_and_says_so(whole, tmp_path, seed):
    replayed(harmed(whole, tmp_path, seed), tmp_path / "result")
