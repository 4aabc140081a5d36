"""The shipped box detector on whole frames of the reference rig, from a tunnel that it never saw."""

import math

import numpy as np
import pytest

from calibration.tunnel import Tunnel
from calibration.view import BoreView, Optics
from models.boxes import BoxFinder, areas, shared_areas
from models.manifest import load_model
from models.runtimes.cpu import CpuRuntime
from sim.lining import Defect, Lining, Renderer

LINING = Lining(Tunnel(), seed=77)


@pytest.fixture(scope="module")
def finder() -> BoxFinder:
    model = load_model("yolox-context")
    return BoxFinder(model.manifest, CpuRuntime(model.onnx, threads=1))


def boxed_once(finder: BoxFinder, defect: Defect, aside_m: float) -> bool:
    """Whether exactly one box matches it, in a frame centred `aside_m` from it each way."""
    [outline] = defect.paths
    along_m, round_m = outline.mean(axis=0) + aside_m
    view = BoreView(Optics(angle_deg=math.degrees(round_m / LINING.tunnel.radius_m)), LINING.tunnel)
    pixels = view.to_pixels(outline - (along_m, 0))
    true = np.array([*pixels.min(axis=0), *pixels.max(axis=0)], np.float32)
    found = finder.boxes(Renderer(LINING, view).frame(along_m, 0))
    boxes = np.array([box.box_px for box in found if box.kind == defect.kind], np.float32).reshape(-1, 4)
    shared = shared_areas(boxes, true)
    return np.count_nonzero(shared) == 1 and bool(any(shared > (areas(boxes) + areas(true) - shared) / 2))


def first(kind: str, count: int) -> list[Defect]:
    return [defect for defect in LINING.scenery.damage(0, 30) if defect.kind == kind][:count]


@pytest.mark.parametrize("kind", ["seepage", "spalling"])
def test_most_damage_in_a_full_size_frame_gets_one_matching_box(finder: BoxFinder, kind: str) -> None:
    assert sum(boxed_once(finder, defect, aside_m=0.25) for defect in first(kind, 8)) >= 6


@pytest.mark.parametrize("level", [0, 20, 25, 128, 255])
def test_a_blank_frame_has_no_boxes(finder: BoxFinder, level: int) -> None:
    assert finder.boxes(np.full((2168, 4096), level, np.uint8)) == []
