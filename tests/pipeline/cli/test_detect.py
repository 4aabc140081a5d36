import json
import os

import cv2
import numpy as np
import pytest
from PIL import Image

from calibration.errors import InputError
from pipeline.loose import gather
from tests.command import refusal, tunnelrig
from tests.concrete import cracked


def detections(out):
    return json.loads((out / "detections.json").read_text())


@pytest.mark.parametrize(("model", "tip_px"), [("live", 12), ("thorough", 12), ("linenet", 12), ("dta-unet", 24)])
def test_a_crack_is_masked_and_traced_where_it_is(tmp_path, model, tip_px):
    image, line = cracked(413, 651)
    cv2.imwrite(str(tmp_path / "wall.png"), image)
    tunnelrig("detect", tmp_path / "wall.png", "--out", tmp_path / "out", "--mm-per-px", 0.5, "--model", model)
    mask = cv2.imread(str(tmp_path / "out" / "wall.png"), cv2.IMREAD_UNCHANGED)
    assert (mask.shape, set(np.unique(mask))) == (image.shape, {0, 255})
    assert mask[line[:, 1], line[:, 0]].mean() > 0.9 * 255
    crack = max(detections(tmp_path / "out"), key=lambda each: each.get("length_px", 0))
    assert (crack["image"], crack["kind"]) == ("wall.png", "crack")
    assert crack["box_px"] == pytest.approx([*line.min(axis=0), *line.max(axis=0)], abs=tip_px)
    assert crack["length_mm"] == pytest.approx(np.hypot(*np.diff(line[::6], axis=0).T).sum() / 2, rel=0.1)
    assert crack["width_low_mm"] < crack["width_mm"] < crack["width_high_mm"]


def test_tiny_and_blank_images_give_blank_masks(tmp_path):
    shapes = {"dot": (1, 1), "row": (1, 700), "black": (100, 100), "white": (33, 65)}
    for name, shape in shapes.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full(shape, 255 * (name == "white"), np.uint8))
    for _ in range(2):
        tunnelrig("detect", tmp_path, "--out", tmp_path / "out")
    masks = {path.stem: cv2.imread(str(path), 0) for path in (tmp_path / "out").glob("*.png")}
    assert {name: mask.shape for name, mask in masks.items()} == shapes
    assert not any(mask.any() for mask in masks.values())
    assert detections(tmp_path / "out") == []


def test_images_with_one_stem_each_keep_a_mask(tmp_path):
    (tmp_path / "in").mkdir()
    for side, name in enumerate(["a.jpg", "a.png", "a-2.png"], 10):
        cv2.imwrite(str(tmp_path / "in" / name), np.zeros((side, side), np.uint8))
    tunnelrig("detect", tmp_path / "in", "--out", tmp_path / "out")
    sides = {path.name: len(cv2.imread(str(path))) for path in (tmp_path / "out").glob("*.png")}
    assert sides == {"a.png": 10, "a-3.png": 11, "a-2.png": 12}


def test_an_unreadable_image_is_named_and_the_rest_are_analysed(tmp_path):
    cv2.imwrite(str(tmp_path / "good.png"), cracked(300, 400)[0])
    (tmp_path / "bad.jpg").write_text("not a picture")
    assert "bad.jpg: not a readable image" in refusal("detect", tmp_path, "--out", tmp_path / "out")
    assert {each["image"] for each in detections(tmp_path / "out")} == {"good.png"}


@pytest.mark.parametrize(("given", "out"), [(".", "."), (".", "sub"), ("a.png", "sub"), ("links", "links")])
def test_masks_never_overwrite_an_image(tmp_path, given, out):
    for folder in ("sub", "links"):
        (tmp_path / folder).mkdir()
    for name in ("a.png", "sub/a.png"):
        cv2.imwrite(str(tmp_path / name), np.full((9, 9), 7, np.uint8))
    (tmp_path / "links/a.png").symlink_to("../a.png")
    with pytest.raises(InputError, match="Choose another --out"):
        gather([tmp_path / given], tmp_path / out)


def test_masks_beside_their_images_are_no_input_the_next_time(tmp_path):
    cv2.imwrite(str(tmp_path / "a.JPG"), np.full((9, 9), 7, np.uint8))
    tunnelrig("detect", tmp_path, "--out", tmp_path)
    assert np.asarray(Image.open(tmp_path / "a.png")).tolist() == [[0] * 9] * 9
    assert gather([tmp_path], tmp_path) == {tmp_path / "a.JPG": tmp_path / "a.png"}
    with pytest.raises(InputError, match="would overwrite"):
        gather([tmp_path / "a.png"], tmp_path)


def test_every_way_to_save_and_name_an_image_gives_its_own_copy_of_one_mask(tmp_path):
    grey = cracked(200, 300)[0]
    image, turned, exif = Image.fromarray(grey), Image.fromarray(np.rot90(grey)), Image.Exif()
    exif[0x0112] = 6
    saved = {
        "in/a.png": image,
        "in/A.PNG": image.convert("RGBA"),
        "in/a.tif": Image.fromarray(grey.astype(np.uint16) << 4),
        "in/sub/a.png": Image.fromarray(grey.astype(np.uint16) * 257),
        "in/隧道 1.png": image.convert("P"),
        os.fsdecode(b"in/\xcb\xed.bmp"): image.convert("RGB"),
        os.fsdecode(b"in/\xb5\xc0.png"): turned,
    }
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, each in saved.items():
        each.save(tmp_path / name, **({"exif": exif} if each is turned else {}))
    tunnelrig("detect", tmp_path / "in", "--out", tmp_path / "out")
    masks = [path.read_bytes() for path in (tmp_path / "out").glob("*.png")]
    assert (len(masks), len(set(masks))) == (len(saved), 1)
    assert len({each["mask"].casefold() for each in detections(tmp_path / "out")}) == len(saved)


def test_a_strip_longer_than_opencv_can_sample_is_measured_to_its_end(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.tile(cracked(200, 300)[0][80:120], (1, 120)))
    tunnelrig("detect", tmp_path / "a.png", "--out", tmp_path / "out", "--mm-per-px", 0.4)
    assert max(each["box_px"][2] for each in detections(tmp_path / "out") if "width_mm" in each) > 35_000
