import base64
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from models.datasets import Example, examples
from models.datasets.names import kind_of
from models.errors import ModelInputError

HEIGHT, WIDTH = 40, 60
IMAGE = np.tile(np.linspace(0, 240, WIDTH).astype(np.uint8), (HEIGHT, 1))
TRIANGLE = [[10.5, 5.5], [49.5, 5.5], [10.5, 29.5]]
BOX = (10, 5, 50, 30)
# A JPEG's EXIF segment that asks for a quarter turn clockwise.
TURNED = bytes.fromhex("ffe10022 457869660000 4d4d002a00000008 0001 011200030000000100060000 00000000")


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def png(image: Any) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def only(folder: Path) -> Example:
    [example] = examples(folder, "train")
    return example


def boxes(folder: Path) -> list[tuple[str, tuple[int, ...]]]:
    return [(thing.kind, thing.box_px) for thing in only(folder).read_things()[1]]


def labelme(folder: Path, shape: dict[str, Any] | None = None, **fields: Any) -> None:
    saved = {"shapes": [{"label": "Cracks", "points": TRIANGLE} | (shape or {})], "imagePath": "C:\\Users\\me\\a.png"}
    write(folder / "a.json", "\ufeff" + json.dumps(saved | fields))


def coco(folder: Path, **annotation: Any) -> None:
    saved = {
        "images": [{"id": 7, "file_name": "JPEGImages\\a.png", "height": HEIGHT, "width": WIDTH}],
        "categories": [{"id": 0, "name": "_background_"}, {"id": 1, "name": "CRACK"}, {"id": 2, "name": "unused"}],
        "annotations": [{"image_id": 7, "category_id": 1, "bbox": [10, 5, 40, 25]} | annotation],
    }
    write(folder / "annotations" / "instances.json", json.dumps(saved))


def voc(folder: Path, name: str = "crack") -> None:
    box = "<xmin>10</xmin><ymin>5</ymin><xmax>50.0</xmax><ymax>30</ymax>"
    thing = f"<object><name>{name}</name><bndbox>{box}</bndbox></object>"
    write(folder / "Annotations" / "a.xml", f"\ufeff<annotation><filename>old.jpg</filename>{thing}</annotation>")


def yolo(folder: Path, line: str = "0 0.5 0.4375 0.66667 0.625") -> None:
    write(folder / "labels" / "a.txt", f"\ufeff{line}\r\n\r\n")


def triangle() -> Any:
    return cv2.fillPoly(np.zeros_like(IMAGE), [np.array(TRIANGLE).astype(np.int32)], (1,))


def run_lengths() -> list[int]:
    edges = np.flatnonzero(np.diff(triangle().T.ravel(), prepend=0, append=2))
    return [int(length) for length in np.diff(edges, prepend=0)]


def packed_run_lengths() -> str:
    counts = coco_mask.encode(np.asfortranarray(triangle()))["counts"]
    assert isinstance(counts, bytes)
    return counts.decode()


Writer = Callable[[Path], None]
OUTLINES: dict[str, Writer] = {
    "labelme": labelme,
    "coco polygon": lambda folder: coco(folder, segmentation=[np.ravel(TRIANGLE).tolist()]),
    "coco rle": lambda folder: coco(folder, segmentation={"counts": run_lengths()}),
    "coco packed rle": lambda folder: coco(folder, segmentation={"counts": packed_run_lengths()}),
    "yolo": lambda folder: yolo(folder, "0 " + " ".join(map(str, (np.array(TRIANGLE) / (WIDTH, HEIGHT)).ravel()))),
    "mask of 1": lambda folder: write(folder / "masks" / "a.png", png(triangle())),
    "mask of 255": lambda folder: write(folder / "masks" / "a_mask.png", png(triangle() * 255)),
}
BOXES: dict[str, Writer] = {
    "labelme": lambda folder: labelme(folder, {"shape_type": "rectangle", "points": [[50, 30], [10, 5]]}),
    "coco": lambda folder: coco(folder, segmentation=[]),
    "coco box as polygon": lambda folder: coco(folder, segmentation=[[10, 5, 50, 5, 50, 30, 10, 30]]),
    "voc": voc,
    "yolo": yolo,
}


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    write(tmp_path / "images" / "a.png", png(IMAGE))
    return tmp_path


@pytest.mark.parametrize("form", OUTLINES)
def test_every_form_of_outline_gives_the_same_pixels_and_box(folder: Path, form: str) -> None:
    OUTLINES[form](folder)
    image, mask = only(folder).read()
    assert np.array_equal(image, IMAGE)
    assert mask.dtype == np.bool_
    assert np.count_nonzero(mask != triangle()) < 0.05 * triangle().sum()
    assert boxes(folder) == [("crack", BOX)]


@pytest.mark.parametrize("form", BOXES)
def test_boxes_serve_the_box_task_and_are_refused_for_pixels(folder: Path, form: str) -> None:
    BOXES[form](folder)
    assert boxes(folder) == [("crack", BOX)]
    with pytest.raises(ModelInputError, match=rf"{only(folder).labels.name}: a crack has only a box.*Trace"):
        only(folder).read()


def test_a_line_strip_is_a_thin_open_line(folder: Path) -> None:
    labelme(folder, {"shape_type": "linestrip"})
    mask = only(folder).read()[1]
    assert np.flatnonzero(mask[:12, 20]).tolist() == [4, 5, 6]
    assert not mask[15, 10]


def test_circles_and_painted_masks_are_drawn_where_they_were(folder: Path) -> None:
    labelme(folder, {"label": "spall", "shape_type": "circle", "points": [[30.5, 20.5], [30.5, 30.5]]})
    assert boxes(folder) == [("spalling", (20, 10, 41, 31))]
    patch = base64.b64encode(png(triangle()[5:30, 10:50])).decode()
    labelme(folder, {"shape_type": "mask", "points": [[10, 5], [49, 29]], "mask": patch})
    assert np.array_equal(only(folder).read()[1], triangle())


def test_other_classes_are_not_crack_pixels(folder: Path) -> None:
    labelme(folder, {"label": "Water leakage"})
    assert boxes(folder) == [("seepage", BOX)]
    assert not only(folder).read()[1].any()


def test_an_embedded_image_needs_no_file(tmp_path: Path) -> None:
    labelme(tmp_path, imageData=base64.b64encode(png(IMAGE)).decode())
    assert np.array_equal(only(tmp_path).read()[0], IMAGE)


@pytest.mark.parametrize("upright", [True, False])
def test_a_turned_photograph_is_read_as_it_was_labelled(tmp_path: Path, upright: bool) -> None:
    stored = cv2.imencode(".jpg", IMAGE)[1].tobytes()
    write(tmp_path / "a.JPG", stored[:2] + TURNED + stored[2:])
    shown = np.rot90(IMAGE, -1) if upright else IMAGE
    labelme(tmp_path, imageHeight=shown.shape[0], imageWidth=shown.shape[1])
    assert np.abs(only(tmp_path).read()[0].astype(int) - shown).max() < 5


@pytest.mark.parametrize("values", [(1, 2), (0, 2), (38, 75)], ids=["numbers", "no crack", "colours"])
def test_a_mask_of_several_classes_is_not_taken_for_cracks(tmp_path: Path, values: tuple[int, int]) -> None:
    mask = np.zeros((40, 40), np.uint8)
    mask[5], mask[20:30] = values
    write(tmp_path / "images" / "a.png", png(mask))
    write(tmp_path / "masks" / "a.png", png(mask))
    with pytest.raises(ModelInputError, match="Put it in classes/"):
        only(tmp_path).read()


def test_class_masks_join_near_pieces_and_drop_specks(tmp_path: Path) -> None:
    numbers = np.zeros((200, 200), np.uint8)
    numbers[10:50, 20:40] = numbers[53:90, 20:40] = numbers[150, 150] = 2
    numbers[100:120, 100:130] = 3
    write(tmp_path / "images" / "a.png", png(numbers))
    write(tmp_path / "classes" / "a.png", png(numbers))
    assert boxes(tmp_path) == [("seepage", (20, 10, 40, 90)), ("spalling", (100, 100, 130, 120))]
    assert not only(tmp_path).read()[1].any()


@pytest.mark.parametrize(
    ("name", "text"),
    [("classes.txt", "crack\nPipes\n"), ("data.yaml", "names: [crack, pipe]"), ("set.yml", "names:\n  1: cable")],
)
def test_yolo_numbers_take_their_names_from_the_list(folder: Path, name: str, text: str) -> None:
    yolo(folder, "1 0.5 0.4375 0.66667 0.625")
    write(folder / name, text)
    assert boxes(folder) == [("cable", BOX)]


FAULTS: list[tuple[Writer, str]] = [
    (lambda folder: voc(folder, "alligator"), r"a\.xml: the label 'alligator' isn't one of crack, .*Rename"),
    (lambda folder: yolo(folder, "3 0.5 0.5 0.1 0.1"), r"a\.txt: class 3 has no name.*classes\.txt"),
    (lambda folder: yolo(folder, "0 30 20 10 10"), r"a\.txt: .*fractions"),
    (lambda folder: yolo(folder, "0 0.5 0.5 nan 0.1"), r"a\.txt: .*fractions"),
    (lambda folder: write(folder / "labels" / "b.txt", ""), r"b\.txt: its image b\.\* isn't in"),
    (lambda folder: write(folder / "a.json", '{"shapes": ['), r"a\.json: isn't valid JSON"),
    (lambda folder: write(folder / "a.json", "{}".encode("utf-16")), r"a\.json: .*Save it as UTF-8"),
    (lambda folder: labelme(folder, {"shape_type": "point"}), r"a\.json: .*a point doesn't outline"),
    (lambda folder: labelme(folder, imageHeight=80, imageWidth=120), r"a\.json: drawn on 120 × 80"),
    (lambda folder: coco(folder, category_id=9), r"instances\.json: .*category 9"),
    (lambda folder: coco(folder, segmentation={"counts": [10, 99999]}), r"instances\.json: an RLE mask doesn't fit"),
    (lambda folder: write(folder / "classes" / "a.png", png(IMAGE)), r"a\.png: has the value 240"),
]


@pytest.mark.parametrize(("spoil", "message"), FAULTS)
def test_a_faulty_label_file_is_named_with_its_fix(folder: Path, spoil: Writer, message: str) -> None:
    spoil(folder)
    with pytest.raises(ModelInputError, match=message):
        boxes(folder)


@pytest.mark.parametrize("label", ["no_crack", "Non-crack", "crack-like", "joint crack", ""])
def test_a_label_that_only_mentions_a_class_is_not_guessed(label: str) -> None:
    with pytest.raises(ModelInputError, match="Rename"):
        kind_of(label, Path("a.json"))


def test_reading_labels_and_finding_boxes_need_no_training_packages() -> None:
    code = "import sys, models.datasets, models.boxes; sys.exit('torch' in sys.modules or 'pycocotools' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
