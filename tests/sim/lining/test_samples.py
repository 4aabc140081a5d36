from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.typing import NDArray

from calibration.errors import InputError
from sim.lining import write_samples
from sim.lining.chance import Dice, Topic

COUNT = 64


def read(path: Path) -> NDArray[np.uint8]:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), np.uint8)


@pytest.fixture(scope="module")
def out(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder, COUNT, seed=0)
    return folder


def test_every_tile_has_a_binary_mask_and_about_half_have_a_crack(out: Path) -> None:
    images = list(out.glob("*/images/*.png"))
    assert sorted(int(image.stem) for image in images) == list(range(COUNT))
    assert 0 < len(list(out.glob("val/images/*"))) < COUNT / 6
    masks = [read(image.parent.parent / "masks" / image.name) for image in images]
    assert {array.shape for array in [*masks, *map(read, images)]} == {(512, 512)}
    assert set(np.unique(masks)) == {0, 255}
    assert 0.35 < np.mean([mask.any() for mask in masks]) < 0.75


def test_labels_lie_on_dark_lines_and_are_three_pixels_wide(out: Path) -> None:
    for path in out.glob("*/masks/*.png"):
        mask, image = read(path), read(path.parent.parent / "images" / path.name)
        if np.count_nonzero(mask) > 500:
            beside = (cv2.dilate(mask, np.ones((5, 5))) > 0) & (mask == 0)
            assert image[mask > 0].mean() < image[beside].mean()
            # A band 3 px wide has an area of 1.5 times its outline.
            outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            assert np.count_nonzero(mask) > 1.25 * sum(cv2.arcLength(each, True) for each in outlines)


def test_a_seed_gives_the_same_tiles_again_and_reports_each(out: Path, tmp_path: Path) -> None:
    reports: list[int] = []
    write_samples(tmp_path, 3, seed=0, progress=lambda: reports.append(1))
    assert len(reports) == 3
    assert np.array_equal(read(tmp_path / "train/images/2.png"), read(out / "train/images/2.png"))


def test_about_a_third_of_tiles_are_drawn_on_the_photographs(tmp_path: Path) -> None:
    checks = np.indices((300, 400)) // 20
    cv2.imwrite(str(tmp_path / "checks.png"), (checks.sum(axis=0) % 2 * 200).astype(np.uint8))
    write_samples(tmp_path, 32, seed=1, backgrounds=[tmp_path / "checks.png"])
    chequered = [(read(path) < 25).mean() > 0.35 for path in tmp_path.glob("*/images/*.png")]
    assert 0.15 < np.mean(chequered) < 0.55


def test_an_unreadable_photograph_is_named(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"missing\.jpg"):
        write_samples(tmp_path, 20, seed=0, backgrounds=[tmp_path / "missing.jpg"])


def test_training_tunnels_differ_from_those_of_simulated_runs() -> None:
    looks = {Dice(seed, training).rng(Topic.LOOK).random() for seed in range(20) for training in range(20)}
    assert len(looks) == 400
