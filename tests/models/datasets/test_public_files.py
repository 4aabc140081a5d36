import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from models.datasets import Example, examples, has_split
from models.errors import ModelInputError

FILES = Path(__file__).parents[3] / ".." / "shared" / "data" / "label-files"

pytestmark = pytest.mark.skipif(not FILES.is_dir(), reason="the public label files aren't in ../shared/data")


def everything(folder: Path) -> list[Example]:
    return [each for split in ("train", "val") if has_split(folder, split) for each in examples(folder, split)]


def test_labelme_polygons_lie_on_the_dark_cracks_of_the_embedded_images() -> None:
    found = everything(FILES / "labelme")
    assert len(found) == 3
    for image, mask in (example.read() for example in found):
        assert image[mask].mean() < image[~mask].mean() - 10


def test_yolo_boxes_without_a_list_of_names_are_cracks() -> None:
    things = [thing for example in everything(FILES / "yolo") for thing in example.read_things()[1]]
    assert [thing.kind for thing in things] == ["crack"] * 15


@pytest.mark.parametrize("name", ["instances_shape_train2018.json", "instances_val2017_4-2.json"])
def test_coco_outlines_reach_as_far_as_their_polygons(tmp_path: Path, name: str) -> None:
    saved = json.loads(Path(shutil.copy(FILES / "coco" / name, tmp_path)).read_text())
    saved["images"] = saved["images"][:4]
    kept = {image["id"] for image in saved["images"]}
    saved["annotations"] = [each for each in saved["annotations"] if each["image_id"] in kept]
    (tmp_path / name).write_text(json.dumps(saved))
    for image in saved["images"]:
        cv2.imwrite(str(tmp_path / Path(image["file_name"]).name), np.zeros((image["height"], image["width"]), "u1"))
    boxes = np.array([thing.box_px for example in everything(tmp_path) for thing in example.read_things()[1]])
    corners = [np.concatenate(each["segmentation"]).reshape(-1, 2) for each in saved["annotations"]]
    assert np.abs(boxes - [[*each.min(axis=0), *each.max(axis=0)] for each in corners]).max() <= 1


def test_a_pavement_label_in_a_voc_file_is_named() -> None:
    with pytest.raises(ModelInputError, match=r"001076\.xml: the label 'alligator'"):
        everything(FILES / "voc")
