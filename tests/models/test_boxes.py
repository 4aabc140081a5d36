from typing import Any

import msgspec
import numpy as np
import pytest
from numpy.typing import NDArray

from models.boxes import Box, BoxFinder, shrink
from models.errors import ModelInputError
from models.manifest import VERSION, Manifest, Tiling

MANIFEST = Manifest(
    VERSION,
    "scripted",
    "grey",
    "boxes",
    classes=("joint", "seepage"),
    tiling=Tiling(multiple=32, max_px=256, margin_px=0),
    class_thresholds={"joint": 0.3, "seepage": 0.6},
)
SMALL = np.full((128, 256), 100, np.uint8)


class Scripted:
    name = "scripted"

    def __init__(self, *cells: list[float]) -> None:
        self._cells = np.array([cells], np.float32)

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        self.given = np.empty(shape, np.int8)
        return self.given

    def run(self) -> NDArray[Any]:
        return self._cells

    def close(self) -> None:
        pass


def test_a_frame_is_shrunk_for_the_network_and_its_boxes_come_back_in_its_own_pixels() -> None:
    runtime = Scripted([64, 32, 300, 64, 0, 0.75])
    found = BoxFinder(MANIFEST, runtime).boxes(np.full((2168, 4096), 200, np.uint8))
    assert np.array_equal(runtime.given, np.full((1, 128, 256), 72))
    assert found == [Box("seepage", 0.75, (1024, 542, 4096, 1084))]


def test_each_class_has_its_own_threshold() -> None:
    finder = BoxFinder(MANIFEST, Scripted([0, 0, 50, 50, 0.4, 0], [0, 0, 50, 50, 0, 0.5]))
    assert [box.kind for box in finder.boxes(SMALL)] == ["joint"]
    assert [box.kind for box in finder.boxes(SMALL, threshold=0.1)] == ["seepage", "joint"]


def test_a_cell_speaks_only_for_its_likeliest_class() -> None:
    assert [box.kind for box in BoxFinder(MANIFEST, Scripted([0, 0, 50, 9, 0.9, 0.8])).boxes(SMALL)] == ["joint"]


def test_several_boxes_on_one_long_thing_become_one() -> None:
    pieces = [[0, 10, 150, 20, 0.9, 0], [0, 10, 150, 20, 0.8, 0], [130, 10, 160, 20, 0.7, 0], [20, 8, 40, 18, 0.4, 0]]
    assert BoxFinder(MANIFEST, Scripted(*pieces)).boxes(SMALL) == [Box("joint", 0.9, (0, 10, 160, 20))]


def test_a_thin_thing_is_not_widened_by_a_large_box_over_it() -> None:
    runtime = Scripted([100, 0, 110, 128, 0.9, 0], [20, 10, 200, 120, 0.8, 0])
    assert BoxFinder(MANIFEST, runtime).boxes(SMALL) == [Box("joint", 0.9, (100, 0, 110, 128))]


def test_things_that_cross_or_lie_side_by_side_stay_apart() -> None:
    runtime = Scripted([0, 10, 256, 20, 0.9, 0], [0, 18, 256, 28, 0.8, 0], [100, 0, 110, 128, 0.7, 0])
    assert len(BoxFinder(MANIFEST, runtime).boxes(SMALL)) == 3


def test_a_box_outside_the_image_is_dropped() -> None:
    assert BoxFinder(MANIFEST, Scripted([300, 0, 350, 50, 0.9, 0.9])).boxes(SMALL) == []


@pytest.mark.parametrize(("shape", "shrunk"), [((1, 1), (32, 32)), ((3, 5000), (32, 256)), ((100, 70), (96, 64))])
def test_any_shape_of_image_suits_the_network(shape: tuple[int, int], shrunk: tuple[int, int]) -> None:
    assert shrink(np.zeros(shape, np.uint8), 256, 32).shape == shrunk


def test_a_manifest_that_does_not_fit_is_refused() -> None:
    with pytest.raises(ModelInputError, match="doesn't find boxes"):
        BoxFinder(msgspec.structs.replace(MANIFEST, output="cells"), Scripted())
    with pytest.raises(ModelInputError, match="`classes` doesn't suit"):
        BoxFinder(MANIFEST, Scripted([0, 0, 9, 9, 0.5])).boxes(SMALL)
