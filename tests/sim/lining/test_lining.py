import gc
import itertools
import math
import weakref

import numpy as np
import pytest
from scipy.spatial import KDTree

from calibration.tunnel import Tunnel
from sim.lining import Defect, Lining

TUNNEL = Tunnel()


def cracks(lining: Lining, start_m: float, end_m: float) -> list[Defect]:
    return [defect for defect in lining.defects(start_m, end_m) if defect.kind == "crack"]


def every_point(defects: list[Defect]) -> list[list[float]]:
    return [point for defect in defects for path in defect.paths for point in path.tolist()]


@pytest.fixture(scope="module")
def many() -> list[Defect]:
    return Lining(TUNNEL, 1).defects(-20, 20)


@pytest.fixture(scope="module")
def many_cracks(many: list[Defect]) -> list[Defect]:
    return [defect for defect in many if defect.kind == "crack"]


@pytest.mark.parametrize("seed", range(25))
def test_any_seven_metres_hold_eighteen_whole_wide_cracks(seed: int) -> None:
    first_m = seed * 37.3 - 400
    limit_m = math.radians(130) * TUNNEL.radius_m
    spans = np.array(
        [
            (crack.start_m, crack.end_m)
            for crack in cracks(Lining(TUNNEL, seed), first_m, first_m + 9)
            if (crack.width_mm or 0) >= 0.3 and np.abs(np.concatenate(crack.paths)[:, 1]).max() <= limit_m
        ]
    )
    for start_m in first_m + np.arange(0, 2, 0.02):
        assert ((spans[:, 0] >= start_m) & (spans[:, 1] <= start_m + 7)).sum() >= 18


def test_a_stretch_does_not_depend_on_what_was_looked_at_before() -> None:
    travelled = Lining(TUNNEL, 3)
    travelled.defects(-4, 16)
    assert every_point(travelled.defects(-1, 1)) == every_point(Lining(TUNNEL, 3).defects(-1, 1))
    assert every_point(travelled.defects(-1, 1)) != every_point(Lining(TUNNEL, 4).defects(-1, 1))


def test_a_stretch_lists_exactly_the_defects_that_touch_it(many: list[Defect]) -> None:
    for start_m in (-3.61, 0.0, 2.3, 7.15):
        touching = [each for each in many if each.start_m <= start_m + 0.1 and each.end_m >= start_m]
        assert every_point(Lining(TUNNEL, 1).defects(start_m, start_m + 0.1)) == every_point(touching)


def test_separate_cracks_keep_150_mm_apart(many_cracks: list[Defect]) -> None:
    trees = {crack: KDTree(np.concatenate(crack.paths)) for crack in many_cracks}
    for one, other in itertools.combinations(trees.values(), 2):
        assert one.count_neighbors(other, 0.1499) == 0


def test_cracks_span_the_promised_widths_lengths_and_directions(many_cracks: list[Defect]) -> None:
    widths_mm = [crack.width_mm or 0 for crack in many_cracks]
    counts = np.histogram(widths_mm, np.geomspace(0.1, 3, 5))[0]
    assert counts.sum() == len(many_cracks)
    assert counts.min() > 0.17 * len(many_cracks)
    assert all((crack.width_max_mm or 0) > (crack.width_mm or 0) for crack in many_cracks)
    lengths_m = [np.linalg.norm(np.diff(crack.paths[0], axis=0), axis=1).sum() for crack in many_cracks]
    assert 0.15 < min(lengths_m) < 0.25
    assert 1.7 < max(lengths_m) <= 2
    chords = np.abs([crack.paths[0][-1] - crack.paths[0][0] for crack in many_cracks])
    assert np.histogram(np.arctan2(*chords.T), 3, (0, math.pi / 2))[0].min() > 0.2 * len(many_cracks)


def test_some_cracks_branch_and_some_are_partly_hidden(many_cracks: list[Defect]) -> None:
    assert np.mean([len(crack.paths) > 1 for crack in many_cracks]) > 0.3
    hidden = np.array([np.concatenate(crack.hidden).mean() for crack in many_cracks])
    assert 0.2 < (hidden > 0).mean() < 0.8
    assert hidden.max() <= 0.3
    for crack in many_cracks:
        assert all((crack.paths[0] == branch[0]).all(axis=1).any() for branch in crack.paths[1:])


@pytest.mark.parametrize("kind", ["seepage", "spalling"])
def test_areas_have_a_closed_outline_and_no_width(many: list[Defect], kind: str) -> None:
    areas = [defect for defect in many if defect.kind == kind]
    assert len(areas) > 8
    for area in areas:
        assert area.paths[0][0] == pytest.approx(area.paths[0][-1])
        assert area.width_mm is None


def test_the_density_of_cracks_can_be_set() -> None:
    assert cracks(Lining(TUNNEL, 0, cracks_per_m=0), 0, 10) == []
    assert 6 <= len(cracks(Lining(TUNNEL, 0, cracks_per_m=0.5), 0, 10)) <= 9
    with pytest.raises(ValueError, match="cracks_per_m"):
        Lining(TUNNEL, 0, cracks_per_m=-1)


def test_what_lies_far_behind_is_forgotten() -> None:
    lining = Lining(TUNNEL, 0)
    early = [weakref.ref(defect) for defect in lining.defects(0, 3)]
    lining.defects(5, 25)
    gc.collect()
    assert early
    assert not any(reference() for reference in early)
