"""Label files after a person or a spreadsheet has been at them."""

import base64
import json

import cv2
import numpy as np
import pytest

from models.datasets import examples
from models.datasets.sources import source_photos
from models.errors import ModelInputError

GREY = np.arange(200, dtype=np.uint8).reshape(10, 20)
BOX = "<XMIN>5,0</XMIN><ymin>2</ymin><xmax>15</xmax><ymax>8</ymax>"
VOC = f"<annotation><Object><Name>Seepage</Name><BndBox>{BOX}</BndBox></Object></annotation>"


def saved(folder, files):
    for name, content in ({"a.png": GREY} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else cv2.imencode(".png", content)[1])
    return folder


@pytest.mark.parametrize(
    "files",
    [
        {"a.XML": VOC},
        {"a.txt": "0 0,5 0,5 0,5 0,6", "data.yaml": "Names: [seepage]"},
        {"a.txt": "0;0,5;0,5;0,5;0,6", "classes.txt": "seepage"},
        {"a.txt": "0,0.5,0.5,0.5,0.6", "classes.txt": "\uff53eepage"},
        {"a.json": json.dumps({"shapes": [{"label": "leak", "points": [[5, 2], [15, 8]], "shape_type": "Rectangle"}]})},
    ],
)
def test_each_gives_the_same_box(tmp_path, files):
    (example,) = examples(saved(tmp_path, files), "train")
    assert [(thing.kind, thing.box_px) for thing in example.read_things()[1]] == [("seepage", (5, 2, 15, 8))]


def test_twelve_bits_inside_a_labelme_file_are_scaled_as_outside(tmp_path):
    image = base64.b64encode(cv2.imencode(".png", GREY.astype(np.uint16) << 4)[1]).decode()
    (example,) = examples(saved(tmp_path, {"a.json": json.dumps({"shapes": [], "imageData": image})}), "train")
    assert np.array_equal(example.read()[0], GREY)


def test_a_mask_drawn_dark_on_white_is_refused(tmp_path):
    (example,) = examples(saved(tmp_path, {"masks/a.png": 255 - 255 * np.eye(10, 20, dtype=np.uint8)}), "train")
    with pytest.raises(ModelInputError, match="light on black"):
        example.read()


def test_lists_of_images_may_give_names_and_paths_in_any_case(tmp_path):
    index = "Crops of line 4\r\n\r\nStem;Source photo\r\nD:\\crops\\A.PNG;Ring 204\r\n;\r\n"
    found = examples(
        saved(tmp_path, {"a.xml": VOC, "ImageSets/Main/Test.TXT": "A.png\r\n", "INDEX.csv": index}), "test"
    )
    assert source_photos(tmp_path, found) == ["ring 204"]
