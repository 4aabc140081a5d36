import numpy as np
import pytest

from models.classical import METHODS
from models.scores import Judged


def bar(row, left, right, half_width=0):
    mask = np.zeros((100, 1000), bool)
    mask[row - half_width : row + half_width + 1, left:right] = True
    return mask


@pytest.mark.parametrize(("offset", "f1"), [(4, 1), (5, 0)])
def test_lines_match_within_four_pixels(offset, f1):
    assert Judged(bar(50 + offset, 100, 900), bar(50, 100, 900)).counts.scores()["line_f1"] == f1


def test_a_wide_label_lowers_the_pixel_scores_alone():
    scores = Judged(bar(50, 100, 900), bar(50, 100, 900, half_width=2)).counts.scores()
    names = ("line_f1", "pixel_f1", "precision", "recall", "iou", "accuracy")
    assert [scores[name] for name in names] == [1, 0.333, 1, 0.2, 0.2, 0.968]


def test_counts_pool_over_a_set():
    right, false = Judged(bar(50, 0, 300), bar(50, 0, 300)), Judged(bar(50, 0, 100), bar(50, 0, 0))
    scores = (right.counts + false.counts).scores()
    assert (scores["line_precision"], scores["line_recall"], scores["false_line"]) == (0.75, 1, 500)


@pytest.mark.parametrize("method", METHODS.values())
def test_each_classical_method_marks_a_dark_line_and_nothing_else(method):
    mask = method(np.where(bar(50, 0, 1000, half_width=1), 40, 160).astype(np.uint8), 60) > 0
    assert mask.any(axis=0).all()
    assert not (mask & ~bar(50, 0, 1000, half_width=5)).any()
