"""The wrapped graph's parts, run on the CPU, against the OpenCV code that they stand for."""

import numpy as np
import pytest
from msgspec.structs import replace
from onnx import TensorProto, helper

from models.boxes import shrink
from models.contrast import local_contrast
from models.manifest import Tiling
from models.marks import Logits
from models.presets import load_preset
from models.runtimes.card import card
from models.runtimes.gpu import compacting, preparing
from models.runtimes.gpu.exact import compile_exactly
from models.runtimes.gpu.graphs import OPSET, Graph
from models.runtimes.gpu.wrapping import can_wrap

SIZES = [(2168, 4096), (544, 1024), (301, 517)]


def evaluate(graph, outputs, values):
    inputs = [helper.make_tensor_value_info("in", TensorProto.FLOAT, values.shape)]
    ends = [helper.make_tensor_value_info(name, kind, None) for name, kind in outputs.items()]
    whole = helper.make_graph(graph.nodes, "part", inputs, ends, graph.constants)
    model = helper.make_model_gen_version(whole, opset_imports=[helper.make_opsetid("", OPSET)])
    return compile_exactly(model.SerializeToString())(values.astype(np.float32))


@pytest.mark.parametrize("size", [*SIZES, (preparing.LEAST_SIDE_PX, 70)])
def test_contrast_is_that_of_the_cpu_but_for_rounding(size):
    image, graph, expected = card(*size), Graph(""), np.empty(size, np.int8)
    image[: size[0] // 3, : size[1] // 4] //= 40  # dark enough for the floor under the mean
    image[-9:, -9:] = 255
    local_contrast(image, expected)
    found = evaluate(graph, {preparing.contrast(graph, "in", size): TensorProto.FLOAT}, image[None, None])[0][0, 0]
    error = np.abs(found - expected)
    assert (found.min(), found.max()) == (expected.min(), expected.max())
    assert error.mean() < 0.5
    assert np.mean(error > 2) < 0.01


@pytest.mark.parametrize("size", SIZES)
def test_shrinking_is_that_of_the_cpu_to_a_grey_level(size):
    image, graph = card(*size), Graph("")
    expected = shrink(image, 384, 32)
    small = preparing.shrunken(graph, "in", size, expected.shape, 384)
    assert np.abs(evaluate(graph, {small: TensorProto.FLOAT}, image[None, None])[0][0, 0] - expected).max() <= 1


@pytest.mark.parametrize("marks", [0, 1, 300])
def test_compacting_keeps_exactly_the_pixels_above_the_threshold(marks):
    size, graph, random = (531, 650), Graph(""), np.random.default_rng(marks)
    logits = np.zeros((2, *size))  # at the threshold, and so not above it
    for frame in logits:
        frame.flat[random.choice(frame.size, marks)] = random.integers(1, 128, marks) / 16
        frame[-1, -1] = min(marks, 1)
    out = evaluate(graph, compacting.compact(graph, "in", size, 0.0), logits)
    for frame, count in enumerate(out["count"]):
        expected = Logits(logits[frame][..., None], 1, size).marks(0.5)
        best = compacting.marks_in(out["best"][frame, :count], out["places"][frame], size)
        every = compacting.marks_in(out["every"][frame], np.arange(out["every"].shape[1]), size)
        for found in (best, every):
            assert np.array_equal([found.ys, found.xs, found.logits], [expected.ys, expected.xs, expected.logits])


def test_only_our_own_networks_are_wrapped_and_only_for_frames_that_they_see_whole():
    live = load_preset("live")
    assert can_wrap(live, (2168, 4096))
    assert not can_wrap(live, (2168, 4100))
    assert not can_wrap(load_preset("linenet"), (32, 640))
    assert not can_wrap(load_preset("dta-unet"), (256, 256))
    for change in ({"output": "logits"}, {"input": "scaled"}, {"tiling": Tiling(fixed=True)}):
        model = replace(live.cracks[0], manifest=replace(live.cracks[0].manifest, **change))
        assert not can_wrap(replace(live, cracks=[model]), (2168, 4096))
