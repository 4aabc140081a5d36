"""Real engines, and the cache that keeps them. TensorRT-RTX builds them with no GPU."""

import re

import cv2
import pytest
from msgspec.structs import replace
from onnx import TensorProto, load_from_string

from models.errors import BackendError
from models.manifest import VERSION, Manifest, Model, Tiling, load_model, shipped_names
from models.networks.stripnet import StripNet
from models.runtimes.card import CARD_SIZE, card, network_input
from models.runtimes.gpu import cache, checking, library
from models.runtimes.gpu.blueprints import Blueprint, plain_blueprint
from models.runtimes.gpu.compiling import twin
from models.training.export import to_onnx
from tests.command import refusal, tunnelrig
from tests.models.runtimes.gpu.stand_in_tensorrt import executable


def test_compile_builds_both_precisions_of_every_shipped_model_and_each_preset(own_cache):
    output = tunnelrig("model", "compile").stdout
    for name in shipped_names():
        assert sorted(re.findall(rf"^{name}(?:-fp16|-int8)? +(\w+) .* built$", output, re.M)) == ["FP16", "INT8"]
    assert len(re.findall(r"^(live|thorough) at 4096 × 2168 .* built$", output, re.M)) == 2
    sizes = [path.stat().st_size for path in own_cache.glob("engines/*.engine")]
    assert (len(sizes), min(sizes) > 10_000) == (2 * len(shipped_names()) + 2, True)
    assert all(load_model(folder).manifest.scores == {} for folder in re.findall(r"--model (.*)", output))


def test_compile_checks_its_engines_if_there_is_a_gpu(gpu_for_commands, tmp_path, monkeypatch):
    (tmp_path / "rig.toml").write_text("[all_cameras]\nwidth = 400\nheight = 224\n")
    arguments = ["model", "compile", "--model", "linenet", "--config", tmp_path / "rig.toml"]
    assert "Each agrees with the CPU" in tunnelrig(*arguments).stdout
    monkeypatch.setenv("STAND_IN_FAULT", "blank-wrapped")
    done = tunnelrig(*arguments, status=1)
    assert done.stdout.count("already built") == 2
    assert "linenet at 400 × 224 disagrees with the CPU" in done.stderr


def test_a_judge_is_compiled_as_a_plain_engine(tmp_path):
    tiling = Tiling(multiple=32, max_px=2048, margin_px=32)
    graph = to_onnx(StripNet(8), tiling, "logits", {1: "cells", 2: "columns"}).SerializeToString()
    Model(Manifest(VERSION, "mine", "strips", "verdicts", tiling=tiling), graph).save(tmp_path / "mine")
    output = tunnelrig("model", "compile", "--model", tmp_path / "mine").stdout
    assert re.findall(r"^(\S+) +(\w+) .* built$", output, re.M) == [("mine", "FP16"), ("mine-int8", "INT8")]


def test_compile_names_what_is_wrong_with_its_input(tmp_path):
    assert "no images in that folder" in refusal("model", "compile", "--images", tmp_path)
    replace(load_model("linenet"), onnx=b"not a graph").save(tmp_path / "mine")
    assert "model.onnx is damaged" in refusal("model", "compile", "--model", tmp_path / "mine")


@pytest.mark.parametrize("name", shipped_names())
def test_a_model_computes_much_the_same_in_either_precision(name, tmp_path):
    model, image = load_model(name), card(*CARD_SIZE, seed=20)
    cv2.imwrite(str(tmp_path / "one.png"), card(*CARD_SIZE, seed=21))
    levels = network_input(model.manifest, image)
    expected, types = checking.on_cpu(model, levels), set()
    for each in (model, twin(model, [tmp_path / "one.png"])):
        graph = plain_blueprint(each).onnx
        checking.check(name, checking.answers(model.manifest, executable(graph)(levels)[0][0]), expected)
        kernels = [tensor for tensor in load_from_string(graph).graph.initializer if len(tensor.dims) == 4]
        types.add(max(kernels, key=lambda tensor: len(tensor.raw_data)).data_type)
    assert types == {TensorProto.INT8, TensorProto.FLOAT16}


def test_an_engine_suits_one_graph_profile_tensorrt_and_gpu(monkeypatch):
    monkeypatch.setattr(library, "is_portable", lambda: False)
    one = Blueprint("one", b"graph", ((1,), (1,), (1,)))
    requests = [
        (one, "A"),
        (one, "B"),
        (replace(one, onnx=b"other"), "A"),
        (replace(one, profile=((1,), (1,), (2,))), "A"),
    ]
    paths = [cache.engine_path(*request) for request in requests]
    assert cache.engine_path(replace(one, name="renamed"), "A") == paths[0]
    monkeypatch.setattr(library, "version", lambda: "later")
    assert len({*paths, cache.engine_path(one, "A")}) == 5


def test_a_kept_file_is_made_once_and_again_if_it_is_damaged(tmp_path):
    path, makes = tmp_path / "a.engine", iter([b"first", b"second"]).__next__
    assert [cache.kept(path, makes), cache.kept(path, makes)] == [b"first", b"first"]
    path.write_bytes(path.read_bytes()[:-1])
    assert cache.kept(path, makes) == b"second"
    with pytest.raises(BackendError, match="Set XDG_CACHE_HOME"):
        cache.kept(path / "below" / "a.engine", makes)


def test_a_tensor_too_large_for_tensorrt_is_refused():
    model = load_model("linenet")
    assert plain_blueprint(model)._largest_tensor() == Tiling().max_px ** 2
    with pytest.raises(BackendError, match="too large"):
        replace(plain_blueprint(model), profile=((1, 65536, 32768),) * 3).build()
