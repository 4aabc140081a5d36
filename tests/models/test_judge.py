import cv2
import numpy as np

from models.judge import Judge
from models.manifest import load_model
from models.marks import Marks
from models.runtimes.cpu import CpuRuntime
from models.tracing import Candidates
from tests.concrete import cracked


def judged(image, lines, logit=0.0):
    """The mean logit of each line, as if the crack model were undecided about them all."""
    ys, xs = np.nonzero(cv2.polylines(np.zeros_like(image), lines, False, 1, 3))
    found, model = Candidates(Marks(ys, xs, np.full(len(ys), logit, np.float32), image.shape)), load_model("verdict")
    logits = Judge(model.manifest, CpuRuntime(model.onnx, 1)).logits(image, found)
    parts = np.split(np.column_stack([found.points[:, 1], logits]), np.cumsum(found.lengths)[:-1])
    return [mean for _, mean in sorted(tuple(part.mean(axis=0)) for part in parts)]


def test_a_crack_is_confirmed_and_a_ruled_line_and_bare_concrete_are_doubted():
    image, crack = cracked(400, 1500)
    ruled, bare = np.array([(30, 30), (1470, 50)]), np.array([(30, 370), (1470, 360)])
    cv2.polylines(image, [ruled], False, 80, 1, cv2.LINE_AA)
    on_ruled, on_crack, on_bare = judged(cv2.GaussianBlur(image, (0, 0), 0.6), [ruled, crack, bare])
    assert on_crack > 1
    assert max(on_ruled, on_bare) < -0.5


def test_a_long_and_sure_crack_is_passed_over_though_each_of_its_arms_is_short():
    image = cracked(600, 1500)[0]
    stub = np.array([(30, 30), (430, 40)])
    fork = [np.array([(700, 300), end]) for end in [(300, 290), (1100, 150), (1100, 450)]]
    on_stub, *on_fork = judged(image, [stub, *fork], logit=5.0)
    assert on_stub < 3
    assert on_fork == [5.0] * 3


def test_an_image_with_no_candidate_is_no_trouble():
    none, model = np.empty(0, np.intp), load_model("verdict")
    found = Candidates(Marks(none, none, np.empty(0, np.float32), (9, 9)))
    assert not len(Judge(model.manifest, CpuRuntime(model.onnx, 1)).logits(np.zeros((9, 9), np.uint8), found))
