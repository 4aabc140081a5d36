import numpy as np
import pytest

from models.training.boxes.scores import Outcome, ap50, best_threshold, summarise

LEFT, RIGHT, ELSEWHERE = (0, 0, 100, 100), (200, 0, 300, 100), (0, 200, 100, 300)


def outcome(labels: list[tuple[int, ...]], boxes: dict[tuple[int, ...], float]) -> Outcome:
    corners = (np.array(each, np.float32).reshape(-1, 4) for each in (labels, list(boxes)))
    return Outcome(next(corners), next(corners), np.array(list(boxes.values())))


def test_ap50_is_the_area_under_the_precision_curve() -> None:
    ranked = [outcome([LEFT, RIGHT], {LEFT: 0.9, RIGHT: 0.5}), outcome([], {ELSEWHERE: 0.7})]
    assert ap50(ranked) == pytest.approx((1 + 2 / 3) / 2, abs=0.005)
    assert ap50([outcome([LEFT], {})]) == 0


def test_ap50_needs_half_the_union() -> None:
    assert ap50([outcome([LEFT], {(0, 0, 100, 51): 0.9})]) == pytest.approx(1)
    assert ap50([outcome([LEFT], {(0, 0, 100, 49): 0.9})]) == 0


def test_a_box_on_a_small_part_of_a_thing_neither_finds_it_nor_strays() -> None:
    tried = outcome([LEFT, RIGHT], {(0, 0, 100, 30): 0.8, (200, 0, 220, 20): 0.8, ELSEWHERE: 0.6})
    scores = summarise({"seepage": [tried], "spalling": [outcome([], {LEFT: 0.4})]}, {"seepage": 0.6, "spalling": 0.5})
    assert scores == {"seepage_ap50": 0, "seepage_found": 0.5, "seepage_strays": 1, "spalling_strays": 0}


def test_dearer_strays_raise_the_threshold() -> None:
    tried = [outcome([LEFT, RIGHT], {LEFT: 0.8, ELSEWHERE: 0.6, RIGHT: 0.4})]
    assert best_threshold(tried, stray_cost=0.5) <= 0.4
    assert 0.6 < best_threshold(tried, stray_cost=2) <= 0.8


def test_an_images_errors_are_its_missed_labels_and_its_strays() -> None:
    tried = outcome([LEFT, RIGHT], {LEFT: 0.8, ELSEWHERE: 0.6, RIGHT: 0.4})
    assert [tried.errors(threshold) for threshold in (0.3, 0.5, 0.7, 0.9)] == [1, 2, 1, 2]
    assert outcome([], {LEFT: 0.8}).errors(0.5) == 1
