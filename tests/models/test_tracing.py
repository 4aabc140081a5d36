import cv2
import numpy as np
import pytest

from models.manifest import Decision
from models.marks import Logits
from models.skeleton import Skeleton, skeletonise
from models.tracing import Candidates, draw_mask, trace
from tests.concrete import length_px


def traced(marks, decision):
    candidates = Candidates(marks, least_px=0)
    return trace(candidates, candidates.logits, decision)


def drawn(*lines, thickness=5):
    mask = np.zeros((200, 300), np.uint8)
    cv2.polylines(mask, [np.array(line) for line in lines], False, 1, thickness)
    return mask


def logits(mask, level=5.0):
    """In cells of 4 × 4, as the INT8 networks give them."""
    cells = np.where(mask, level * 16, -100).astype(np.int8).reshape(50, 4, 75, 4).swapaxes(1, 2)
    return Logits(cells.reshape(50, 75, 16), 1 / 16, mask.shape).marks(0.4)


@pytest.mark.parametrize("end", [(280, 20), (280, 100), (180, 180), (20, 180), (131, 190)])
def test_a_straight_crack_has_its_true_length_in_any_direction(end):
    (crack,) = traced(logits(drawn([(20, 20), end])), Decision())
    assert len(crack.paths) == 1
    assert length_px(crack) == pytest.approx(np.hypot(end[0] - 20, end[1] - 20), abs=4)


def test_a_fork_is_one_crack_with_three_arms_and_a_bump_is_no_arm():
    mask = drawn([(10, 100), (290, 100)], [(150, 100), (150, 20)], [(60, 100), (60, 105)])
    (crack,) = traced(logits(mask), Decision())
    assert len(crack.paths) == 3
    assert length_px(crack) == pytest.approx(360, abs=6)


def test_a_closed_crack_is_traced_all_the_way_round():
    (crack,) = traced(logits(cv2.circle(np.zeros((200, 300), np.uint8), (100, 100), 60, 1, 5)), Decision())
    assert length_px(crack) == pytest.approx(2 * np.pi * 60, rel=0.02)


def test_a_faint_line_must_be_long_to_count():
    decision = Decision(threshold=0.3, doubt=0.6, evidence_px=8)
    faint = logits(drawn([(10, 50), (290, 50)], [(10, 150), (50, 150)]), level=0.7)
    (crack,) = traced(faint, decision)
    assert np.array_equal(draw_mask(faint, [crack]), drawn([(10, 50), (290, 50)]) * 255)


def test_a_mask_has_no_pinhole_and_keeps_a_line_of_one_pixel():
    whole = drawn([(10, 50), (290, 50)], thickness=9) | drawn([(10, 150), (290, 170)], thickness=1)
    pitted = whole.copy()
    pitted[49:51, 100:102] = 0
    marks = logits(pitted)
    assert np.array_equal(draw_mask(marks, traced(marks, Decision())), whole * 255)


@pytest.mark.parametrize("seed", range(20))
def test_thinning_keeps_the_topology_and_paths_visit_every_pixel(seed):
    noise = np.random.default_rng(seed).random((60, 70), np.float32)
    mask = cv2.GaussianBlur(noise, (0, 0), 0.6 + seed / 10) > 0.5
    thin = skeletonise(mask)

    def parts(image):
        holes = cv2.connectedComponents(np.pad(~image, 1, constant_values=1).view(np.uint8), connectivity=4)[0]
        return cv2.connectedComponents(image.view(np.uint8))[0], holes

    assert parts(thin) == parts(mask)
    assert not (thin & ~mask).any()
    skeleton = Skeleton(*np.nonzero(mask), mask.shape)
    visited = {pixel for path in skeleton.paths() for pixel in path}
    alone = thin & (cv2.boxFilter(thin.view(np.uint8), -1, (3, 3), normalize=False, borderType=0) == 1)
    assert len(visited) == thin.sum() - alone.sum()
    cracks = traced(Logits(np.where(mask, 5.0, -5.0)[..., None], 1, mask.shape).marks(0.4), Decision(evidence_px=0))
    assert len(cracks) == parts(thin)[0] - 1 - alone.sum()
    assert all(length_px(crack) > 0 for crack in cracks)
