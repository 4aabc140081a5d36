import shutil

import numpy as np
import pytest

from models.finder import CrackFinder
from models.manifest import SHIPPED, load_model
from models.runtimes.cpu import CpuRuntime
from models.runtimes.gpu.exact import ExactRuntime
from models.sparse import SparseFinder
from tests.concrete import cracked

MODEL = load_model("linenet")


def inner(marks, margin=32):
    height, width = marks.shape
    kept = (marks.ys >= margin) & (marks.xs >= margin) & (marks.ys < height - margin) & (marks.xs < width - margin)
    return dict(zip(zip(marks.ys[kept], marks.xs[kept], strict=True), marks.logits[kept], strict=True))


@pytest.mark.parametrize("shape", [(500, 1100), (1030, 530)])
def test_the_trunk_and_tail_mark_what_the_whole_network_does(shape):
    image = cracked(*shape)[0]
    whole = inner(CrackFinder(MODEL.manifest, CpuRuntime(MODEL.onnx, 1)).logits(image).marks(0.4))
    sparse = inner(SparseFinder(MODEL.manifest, MODEL.parts, 1).marks(image, 0.4))
    assert len(whole) > 2000
    assert len(whole.keys() ^ sparse.keys()) < 0.02 * len(whole)
    assert np.mean([abs(whole[pixel] - sparse[pixel]) for pixel in whole.keys() & sparse.keys()]) < 0.05


def test_a_crack_is_followed_from_the_few_tiles_that_open_the_gate(monkeypatch):
    image, line = cracked(500, 1100)
    finder, rounds = SparseFinder(MODEL.manifest, MODEL.parts, 1), []
    opened = finder._opened

    def only_one(gate, shape):
        wanted = opened(gate, shape)
        wanted[:, :9] = wanted[:, 10:] = False
        rounds.append(wanted.sum())
        return wanted

    monkeypatch.setattr(finder, "_opened", only_one)
    marks = finder.marks(image, 0.4)
    assert 0 < rounds[0] <= 3
    assert np.ptp(marks.xs) > 0.97 * np.ptp(line[:, 0])


def test_a_blank_frame_has_no_marks():
    assert not len(SparseFinder(MODEL.manifest, MODEL.parts, 1).marks(np.full((500, 1100), 128, np.uint8), 0.4).ys)


def test_parts_are_not_used_with_another_network(tmp_path):
    shutil.copytree(SHIPPED / "linenet", tmp_path / "mine")
    assert load_model(str(tmp_path / "mine")).parts
    shutil.copyfile(SHIPPED / "dta-unet" / "model.onnx", tmp_path / "mine" / "model.onnx")
    assert load_model(str(tmp_path / "mine")).parts is None


def test_int8_kernels_give_what_the_graph_says_on_this_processor():
    image = cracked(256, 512)[0]
    quick, exact = (
        CrackFinder(MODEL.manifest, runtime).logits(image).pixels()
        for runtime in (CpuRuntime(MODEL.onnx, 1), ExactRuntime(MODEL))
    )
    error = (quick - exact)[(exact > -6) & (exact < 3)]
    assert abs(error.mean()) < 0.1
    assert abs(quick - exact).mean() < 0.2
