import shutil

from models.manifest import SHIPPED
from models.presets import load_preset


def test_a_preset_may_lie_in_its_models_folder(tmp_path):
    folder = shutil.copytree(SHIPPED / "linenet", tmp_path / "mine")
    (folder / "preset.toml").write_text('cracks = ["."]\ncontext = "yolox-context"\n')
    assert load_preset(str(folder / "preset.toml")).context.manifest.name == "yolox-context"


def test_a_path_is_never_taken_for_the_shipped_model_of_that_name(tmp_path, monkeypatch):
    shutil.copytree(SHIPPED / "linenet-outline", tmp_path / "linenet")
    (tmp_path / "preset.toml").write_text('cracks = ["./linenet", "linenet"]\n')
    monkeypatch.chdir(tmp_path)
    assert [each.manifest.name for each in load_preset("preset.toml").cracks] == ["linenet-outline", "linenet"]
