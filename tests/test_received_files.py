"""A run, a result or a model from elsewhere reaches no file outside its folder, and runs no code."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from calibration.errors import InputError
from calibration.lens_file import read_lens
from models.datasets import examples
from models.errors import ModelInputError
from models.manifest import SHIPPED, load_model
from models.runtimes.cpu import compile_onnx
from pipeline.register.result import Result
from rig.run.manifest import read_manifest
from tests.command import summary, tunnelrig

SAMPLES = Path(__file__).with_name("samples") / "v1"
SECRET = b"canary, 16 bytes"


@pytest.fixture
def received(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "received")


@pytest.fixture
def canary(tmp_path):
    (path := tmp_path / "canary").write_bytes(SECRET)
    yield path
    assert path.read_bytes() == SECRET


def network_reading(path, as_constant):
    tensor = numpy_helper.from_array(np.zeros(4, np.float32), "w")
    onnx.external_data_helper.set_external_data(tensor, str(path))
    tensor.ClearField("raw_data")
    nodes = [helper.make_node("Constant", [], ["w"], value=tensor)] * as_constant
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [4]) for name in "xy")
    nodes.append(helper.make_node("Mul", ["x", "w"], ["y"]))
    graph = helper.make_graph(nodes, "g", [x], [y], [] if as_constant else [tensor])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


@pytest.mark.parametrize("as_constant", [False, True])
@pytest.mark.parametrize("name", ["model.onnx", "tail.onnx"])
def test_a_network_with_its_data_in_another_file_reaches_no_runtime(tmp_path, canary, name, as_constant):
    model = shutil.copytree(SHIPPED / "linenet", tmp_path / "model")
    (model / name).write_bytes(network_reading(canary, as_constant))
    with pytest.raises(ModelInputError, match=f"{name} keeps tensors in other files"):
        load_model(str(model))


def test_a_runtime_would_have_read_that_file(canary, monkeypatch):
    """OpenVINO reads anything below the working directory. Should this fail, it has become stricter."""
    monkeypatch.chdir(canary.parent)
    assert compile_onnx(network_reading(canary, False), 1)(np.ones(4, np.float32))[0].tobytes() == SECRET


def test_another_of_openvinos_formats_is_not_tried(received):
    (received / "model/model.onnx").write_text('<?xml version="1.0"?><net name="n" version="11"/>')
    with pytest.raises(ModelInputError, match="isn't ONNX"):
        load_model(str(received / "model"))


@pytest.mark.parametrize(
    "name",
    [
        *("model/model.onnx", "model/manifest.json", "model/recipe.toml", "model/weights.safetensors"),
        *("run/manifest.json", "result/result.sqlite", "result/.register.csv.partial", "result/report"),
        "result/.reprocessing/lock",
    ],
)
def test_a_link_that_leads_out_is_refused(received, canary, name):
    (link := received / name).unlink(missing_ok=True)
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(canary)
    kind = name.partition("/")[0]
    with pytest.raises((InputError, ModelInputError), match="is a link"):
        {"model": lambda path: load_model(str(path)), "run": read_manifest, "result": Result.open}[kind](
            received / kind
        )


def test_replay_opens_nothing_that_the_runs_configuration_names(received, tmp_path):
    os.mkfifo(pipe := tmp_path / "maker.cti")  # whoever opens it waits for ever
    manifest = json.loads((path := received / "run/manifest.json").read_text())
    config = manifest["config"]
    config["camera"][0]["producer"] = config["controller"]["port"] = config["analysis"]["model"] = str(pipe)
    path.write_text(json.dumps(manifest))
    tunnelrig("replay", received / "run", "--out", tmp_path / "result")
    assert summary(tmp_path / "result")["frames_analysed"] == 3


def test_a_runs_id_is_no_path(received):
    path = received / "run/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"id": "../../up"}))
    with pytest.raises(InputError, match=r"damaged.*\$\.id"):
        read_manifest(received / "run")


@pytest.mark.parametrize(
    "program",
    [
        "CREATE TRIGGER t AFTER INSERT ON facts BEGIN DELETE FROM decisions; END",
        "CREATE VIEW v AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n",
        "CREATE VIRTUAL TABLE v USING fts5(a)",
    ],
)
def test_a_database_with_a_program_in_it_is_refused(received, program):
    with closing(sqlite3.connect(received / "result/result.sqlite")) as database:
        database.execute(program)
    with pytest.raises(InputError, match="which tunnelrig didn't make"):
        Result.open(received / "result")


def test_yaml_tags_call_nothing(tmp_path):
    call = f"!!python/object/apply:os.mkdir ['{tmp_path / 'called'}']"
    for name, text in {"lens.yml": f"camera_matrix: {call}", "a.txt": "", "a.png": ""}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not OpenCV YAML"):
        read_lens(tmp_path / "lens.yml", 640, 480)
    with pytest.raises(ModelInputError, match="isn't valid YOLO settings"):
        examples(tmp_path, "train")
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize("outside", [True, False], ids=["from a file", "nested"])
def test_xml_entities_neither_read_a_file_nor_fill_memory(tmp_path, canary, outside):
    nested = '<!ENTITY e0 "crack">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    entities = f'<!ENTITY e9 SYSTEM "{canary}">' if outside else nested
    (tmp_path / "a.xml").write_text(
        f"<!DOCTYPE a [{entities}]><annotation><object><name>&e9;</name></object></annotation>"
    )
    with pytest.raises(ModelInputError, match=r"isn't valid VOC \((undefined entity|limit on input amplification)"):
        examples(tmp_path, "train")


def test_training_keeps_to_its_folders(tmp_path, canary):
    from models.training.job import TrainingJob

    recipe = (SHIPPED / "verdict/recipe.toml").read_text()
    (out := tmp_path / "out").mkdir()
    (out / "recipe.toml").write_text(recipe.replace('name = "tunnel"', 'name = "../elsewhere"'))
    with pytest.raises(ModelInputError, match=r"set\[0\].name"):
        TrainingJob(out / "recipe.toml", [tmp_path], out, None)
    (out / "weights.safetensors").symlink_to(canary)
    with pytest.raises(ModelInputError, match="is a link"):
        TrainingJob(SHIPPED / "verdict/recipe.toml", [tmp_path], out, None)
