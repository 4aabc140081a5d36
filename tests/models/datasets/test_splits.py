import json
from pathlib import Path

import pytest

from models.datasets import examples, has_split, labelled_sets
from models.errors import ModelInputError


def touch(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def stems(folder: Path, split: str) -> list[str]:
    return [example.image.stem for example in examples(folder, split)]


def masked(folder: Path, names: list[str]) -> None:
    touch(folder, *(f"{part}/{name}.png" for name in names for part in ("images", "masks")))


@pytest.mark.parametrize(
    "pattern", ["{split}/{part}/{name}", "{part}/{split}/{name}", "{split}/{name}", "{part}/{split}2017/{name}"]
)
def test_splits_are_found_wherever_their_folders_are(tmp_path: Path, pattern: str) -> None:
    for split, stem in (("Train", "a"), ("valid", "b"), ("test", "c")):
        for part, suffix in (("images", "jpg"), ("labels", "txt")):
            touch(tmp_path, pattern.format(split=split, part=part, name=f"{stem}.{suffix}"))
    assert [stems(tmp_path, split) for split in ("train", "val", "test")] == [["a"], ["b"], ["c"]]


def test_the_same_name_in_two_splits_keeps_its_own_mask(tmp_path: Path) -> None:
    for split in ("train", "val"):
        masked(tmp_path / split, ["1"])
    [example] = examples(tmp_path, "val")
    assert (example.image, example.labels) == (tmp_path / "val/images/1.png", tmp_path / "val/masks/1.png")


def test_a_coco_file_names_its_split(tmp_path: Path) -> None:
    touch(tmp_path, "photos/a.jpg", "photos/b.jpg")
    for split, stem in (("train", "a"), ("val", "b")):
        saved = {"images": [{"id": 1, "file_name": f"{stem}.jpg"}], "categories": [], "annotations": []}
        (tmp_path / f"instances_{split}2017.json").write_text(json.dumps(saved))
    assert (stems(tmp_path, "train"), stems(tmp_path, "val")) == (["a"], ["b"])


def test_voc_lists_name_the_splits(tmp_path: Path) -> None:
    touch(tmp_path, "JPEGImages/a.jpg", "JPEGImages/b.jpg", "Annotations/a.xml", "ImageSets/Main/val.txt")
    for stem in "ab":
        (tmp_path / "Annotations" / f"{stem}.xml").write_text("<annotation/>")
    (tmp_path / "ImageSets/Main/val.txt").write_text("a\n")
    assert (stems(tmp_path, "train"), stems(tmp_path, "val")) == (["b"], ["a"])


@pytest.mark.parametrize(
    "pattern", ["IMG_04{photo}_{crop}", "wall{photo}_{crop}_7", "{photo}-crop{crop}", "{photo}_jpg.rf.a{crop}f"]
)
def test_crops_of_one_photo_never_straddle_the_split(tmp_path: Path, pattern: str) -> None:
    photo_of = {pattern.format(photo=photo, crop=crop): photo for photo in range(10, 20) for crop in range(4)}
    masked(tmp_path, list(photo_of))
    train, val = ({photo_of[stem] for stem in stems(tmp_path, split)} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (8, 2, set())
    assert not has_split(tmp_path, "test")


def test_the_split_depends_on_the_names_alone(tmp_path: Path) -> None:
    masked(tmp_path, [f"photo_{number}" for number in range(10)])
    assert stems(tmp_path, "val") == ["photo_2", "photo_4"]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_an_index_says_which_photo_each_crop_is_from(tmp_path: Path, delimiter: str) -> None:
    masked(tmp_path, list("abcdef"))
    index = "\ufeffStem, Source_Photo\na,east\nb,west\nc,East\nd,west \ne,east\nF,west\n"
    (tmp_path / "index.csv").write_text(index.replace(",", delimiter), encoding="utf-8")
    assert sorted("".join(stems(tmp_path, split)) for split in ("train", "val")) == ["ace", "bdf"]


def test_a_folder_of_sets_is_not_itself_a_set(tmp_path: Path) -> None:
    masked(tmp_path / "north" / "val", ["a"])
    masked(tmp_path / "south" / "train", ["a"])
    touch(tmp_path, "unlabelled/val/images/a.png", "index.csv", "README.txt")
    assert labelled_sets(tmp_path, "val") == labelled_sets(tmp_path / "north", "val") == [tmp_path / "north"]
    with pytest.raises(ModelInputError, match="no labelled test images"):
        labelled_sets(tmp_path, "test")


def test_an_image_without_labels_is_empty_for_yolo_but_a_fault_among_masks(tmp_path: Path) -> None:
    touch(tmp_path / "yolo/train", "images/a.jpg", "images/b.jpg", "images/._a.jpg", "labels/a.txt")
    assert stems(tmp_path / "yolo", "train") == ["a", "b"]
    touch(tmp_path / "masked/train", "images/a.jpg", "images/b.jpg", "masks/a.png")
    with pytest.raises(ModelInputError, match=r"b\.jpg: no mask of that name"):
        examples(tmp_path / "masked", "train")
