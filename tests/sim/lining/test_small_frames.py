from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray

from calibration.tunnel import Tunnel
from models.datasets import examples
from models.datasets.names import CLASSES
from sim.lining import Lining, write_scenes

COUNT = 24


@pytest.fixture(scope="module")
def out(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, COUNT, seed=0)
    return folder


@pytest.fixture(scope="module")
def insides(out: Path) -> dict[str, list[NDArray[np.float64]]]:
    """What each box holds, as a share of its frame's usual brightness."""
    found = defaultdict(list)
    for example in examples(out, "train"):
        image, things = example.read_things()
        assert image.shape == (272, 512)
        for thing in things:
            left, top, right, bottom = thing.box_px
            found[str(thing.kind)].append(image[top:bottom, left:right] / np.median(image))
    return found


def test_the_readers_find_all_six_classes(insides: dict[str, list[NDArray[np.float64]]]) -> None:
    assert set(insides) == set(CLASSES)


def test_boxes_lie_on_what_was_painted(insides: dict[str, list[NDArray[np.float64]]]) -> None:
    assert all(np.median(each) < 0.8 for each in insides["seepage"])
    for kind in ("joint", "cable"):
        along = [each if each.shape[0] > each.shape[1] else each.T for each in insides[kind]]
        assert np.mean([np.median(each.min(axis=1)) < 0.6 for each in along]) > 0.9


def test_a_tunnel_is_all_in_one_split(out: Path) -> None:
    train, val = ([each.image.stem.split("_")[0] for each in examples(out, split)] for split in ("train", "val"))
    assert (len(train), len(val), set(train) & set(val)) == (18, 6, set())


def test_a_seed_gives_the_same_frames_again_and_reports_each(out: Path, tmp_path: Path) -> None:
    reports: list[int] = []
    write_scenes(tmp_path, 2, seed=0, progress=lambda: reports.append(1))
    assert len(reports) == 2
    name = "train/images/tunnel0_1.png"
    assert (tmp_path / name).read_bytes() == (out / name).read_bytes()


def test_a_training_lining_is_not_the_simulated_one_of_that_seed() -> None:
    assert Lining(Tunnel(), 0, training=1).scenery.grey_level != Lining(Tunnel(), 0).scenery.grey_level
