import json
import pickle
import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors.torch import save_file

from models.manifest import load_model, model_folder
from models.networks.tutor import Tutor
from models.training.history import History
from models.training.job import TrainingJob
from models.training.syllabus import jobs
from tests.command import here, refusal_here, tunnelrig
from tests.concrete import write_walls

RECIPE = """
task = "cracks"
name = "mine"
steps = {steps}
checkpoint_steps = 100
batch = 8
crop_px = 64
learning_rate = {rate}
set = [{{ name = "walls" }}]
"""
SMALL = '[network]\nkind = "linenet"\nwidths = [16, 16]\ndown = [0, 1]\nup = [1]\n'


@pytest.fixture(scope="module")
def walls(tmp_path_factory):
    return write_walls(tmp_path_factory.mktemp("data") / "walls", train=9, val=3)


@pytest.fixture(autouse=True)
def quick_gate(monkeypatch):
    """The walls are too small to be scanned through the gate, so fitting it well would change no score."""
    monkeypatch.setattr("models.training.cracks.course._GATE_BATCHES", 4)


@pytest.fixture
def quick_checkpoints(monkeypatch):
    """With no curves and rough INT8 ranges. Each takes longer than the training, and another test checks both."""
    monkeypatch.setattr("models.training.cracks.course._CALIBRATION_BATCHES", 2)
    monkeypatch.setattr(History, "_draw", lambda _: None)


def recipe(folder, more=SMALL, steps=200, rate=0.01):
    (folder / "recipe.toml").write_text(RECIPE.format(steps=steps, rate=rate) + more)
    return folder / "recipe.toml"


def line_f1(walls, model, out):
    here("model", "evaluate", walls, "--model", model, "--out", out)
    return json.loads((out / "scores.json").read_text())["walls/val"]["line_f1"]


def test_training_resumes_learns_and_exports_int8_as_good_as_fp32(walls, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        TrainingJob(recipe(tmp_path), [walls], tmp_path / "mine", None).run(interrupt)
    here("model", "train", tmp_path / "recipe.toml", "--data", walls.parent, "--out", tmp_path / "mine")
    progress = (tmp_path / "mine" / "progress.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in progress] == [100, 200]
    assert cv2.imread(str(tmp_path / "mine" / "curves.png")).std() > 0
    here("model", "export", tmp_path / "mine", "--precision", "fp32", "--out", tmp_path / "fp32")
    int8, fp32 = (line_f1(walls, tmp_path / name, tmp_path / "scores") for name in ("mine", "fp32"))
    assert int8 > 0.9
    assert int8 == pytest.approx(fp32, abs=0.01)
    stored = onnx.load(tmp_path / "mine" / "model.onnx").graph.initializer
    stem = next(each for each in stored if each.name.endswith(".int8"))
    assert not (numpy_helper.to_array(stem) % 2).any()  # or a processor without VNNI rounds them again


def test_exporting_without_data_keeps_a_box_models_thresholds(tmp_path):
    here("model", "export", "yolox-context", "--precision", "fp32", "--out", tmp_path)
    assert load_model(str(tmp_path)).manifest.class_thresholds == load_model("yolox-context").manifest.class_thresholds


@pytest.mark.usefixtures("quick_checkpoints")
def test_fine_tuning_starts_from_the_shipped_weights(walls, tmp_path):
    path = recipe(tmp_path, "", steps=2, rate=1e-5)
    here("model", "train", path, "--data", walls, "--from", "linenet", "--out", tmp_path / "mine")
    assert json.loads((tmp_path / "mine" / "manifest.json").read_text())["scores"]["walls/val"]["line_f1"] > 0.9
    arguments = ("--data", walls, "--from", "linenet", "--out", tmp_path / "other")
    assert "doesn't fit the recipe" in refusal_here("model", "train", recipe(tmp_path), *arguments)


@pytest.mark.usefixtures("quick_checkpoints")
def test_pretraining_comes_first_unless_there_are_weights_to_start_from(walls, tmp_path):
    path = recipe(tmp_path, SMALL + "[pretraining]\nsteps = 100\nlearning_rate = 0.01\n", steps=2, rate=1e-6)
    here("model", "train", path, "--data", walls, "--out", tmp_path / "mine")
    assert json.loads((tmp_path / "mine" / "manifest.json").read_text())["scores"]["walls/val"]["line_f1"] > 0.7
    here("model", "train", path, "--data", walls, "--from", tmp_path / "mine", "--out", tmp_path / "other")
    assert not (tmp_path / "other" / "pretraining").exists()


@pytest.mark.usefixtures("quick_checkpoints")
def test_a_tutor_is_trained_first_and_teaches_from_images_with_no_labels(walls, tmp_path):
    shutil.copytree(walls / "train", tmp_path / "bare" / "train")
    text = RECIPE.format(steps=100, rate=0.01).replace(
        '{ name = "walls" }', '{ name = "walls", weight = 1e-6 }, { name = "bare", unlabelled = true }'
    )
    (alone := tmp_path / "alone.toml").write_text(text + SMALL)
    tutor = '[[tutor]]\nsteps = 60\nbatch = 4\nresnet = { weights = "resnet" }\n'
    (taught := tmp_path / "taught.toml").write_text(text + SMALL + tutor)
    data = ("--data", walls, "--data", tmp_path)
    arguments = ("model", "train", taught, *data, "--out", tmp_path / "taught")
    assert "'resnet' is in no --data folder" in refusal_here(*arguments)
    (tmp_path / "resnet").mkdir()
    save_file({"conv1.weight": torch.zeros(64, 3, 7, 7)}, weights := tmp_path / "resnet" / "model.safetensors")
    assert "is of another network" in refusal_here(*arguments)
    save_file(Tutor([16], [0], [], 18).resnet.state_dict() | {"conv1.weight": torch.randn(64, 3, 7, 7) / 12}, weights)
    here(*arguments)
    assert line_f1(walls, tmp_path / "taught", tmp_path / "scores") > 0.8
    assert "needs a tutor" in refusal_here("model", "train", alone, *data, "--out", tmp_path / "alone")


@pytest.mark.usefixtures("quick_checkpoints")
def test_a_self_taught_model_needs_a_start_and_keeps_it_as_its_teacher_when_resumed(walls, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    text = RECIPE.format(steps=4, rate=0.001).replace("checkpoint_steps = 100", "checkpoint_steps = 2")
    (path := tmp_path / "recipe.toml").write_text(text + "self_taught = true\n")
    arguments = ("model", "train", path, "--data", walls, "--out", tmp_path / "mine")
    assert "self_taught needs weights to start from" in refusal_here(*arguments)
    with pytest.raises(KeyboardInterrupt):
        next(jobs(path, [walls], tmp_path / "mine", model_folder("linenet"))).run(interrupt)
    here(*arguments)
    path.write_text(text)
    here("model", "train", path, "--data", walls, "--from", "linenet", "--out", tmp_path / "untaught")
    kept, shipped = (each / "weights.safetensors" for each in (tmp_path / "mine" / "start", model_folder("linenet")))
    assert kept.read_bytes() == shipped.read_bytes()
    taught, untaught = ((tmp_path / name / "progress.jsonl").read_text().splitlines() for name in ("mine", "untaught"))
    assert len(taught) == 2
    assert json.loads(taught[0])["loss"] > json.loads(untaught[0])["loss"]


def test_a_judge_is_trained_and_works_only_in_a_preset(walls, tmp_path):
    text = RECIPE.format(steps=30, rate=0.01).replace('"cracks"', '"verdicts"').replace("= 64", "= 128")
    (tmp_path / "recipe.toml").write_text(text + "width = 4\n")
    here("model", "train", tmp_path / "recipe.toml", "--data", walls, "--out", tmp_path / "mine")
    (tmp_path / "preset.toml").write_text('cracks = ["linenet"]\njudge = "mine"\n')
    assert line_f1(walls, tmp_path / "preset.toml", tmp_path / "scores") > 0.9
    assert "Name both in a preset" in refusal_here("model", "evaluate", walls, "--model", tmp_path / "mine")


@pytest.mark.usefixtures("quick_checkpoints")
def test_two_stage_training_keeps_the_first_stages_model(walls, tmp_path):
    path = recipe(tmp_path, 'stage_one_steps = 3\n[network]\nkind = "dta-unet"\nwidth = 2\n', steps=5)
    steps = []
    TrainingJob(path, [walls], tmp_path / "mine", None).run(lambda checkpoint: steps.append(checkpoint.step))
    assert steps == [3, 5]
    first, second = ((tmp_path / "mine" / stage / "model.onnx").read_bytes() for stage in ("stage-one", ""))
    assert first != second


def test_a_checkpoint_cannot_run_code(walls, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "checkpoint.pt").write_bytes(pickle.dumps(Payload(), protocol=2))
    assert "holds more than weights" in refusal_here(
        "model", "train", recipe(tmp_path), "--data", walls, "--out", tmp_path
    )
    assert not (tmp_path / "ran").exists()


def test_someone_elses_onnx_model_is_scored_from_its_manifest(walls, tmp_path):
    """Three channels in, and background and crack out: it calls dark pixels crack."""
    kernel = np.zeros((2, 3, 3, 3), np.float32)
    kernel[1, 1] = -30 / 9
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["y"], pads=[1] * 4)],
        "theirs",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 128, 128])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 2, 128, 128])],
        [numpy_helper.from_array(kernel, "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "model.onnx")
    manifest = {
        "version": 1,
        "name": "theirs",
        "input": "scaled",
        "output": "logits",
        "scaling": {"mean": [0, 0.45, 0], "std": [1, 0.25, 1]},
        "classes": ["background", "crack"],
        "tiling": {"multiple": 16, "max_px": 128, "margin_px": 16, "fixed": True},
    }
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert 0.8 < line_f1(walls, tmp_path, tmp_path / "scores") <= 1
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"tiling": {}}))
    assert "Correct its manifest" in refusal_here("model", "evaluate", walls, "--model", tmp_path, "--out", tmp_path)


def test_the_worst_cases_show_what_was_missed(walls, tmp_path):
    for name, pixels in (("images", np.full((99, 99), 120, np.uint8)), ("masks", np.eye(99, dtype=np.uint8))):
        (tmp_path / "plain" / "val" / name).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "plain" / "val" / name / "a.png"), pixels)
    tunnelrig("model", "evaluate", tmp_path / "plain", "--out", tmp_path)
    blue, _, red = cv2.imread(str(tmp_path / "worst-plain.png")).T.astype(int)
    assert np.count_nonzero(blue - red > 200) > 99
