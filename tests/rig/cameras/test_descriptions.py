import io
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from rig.cameras import producer
from sim.gentl.bench import SOURCES

XML = (SOURCES / "camera.xml").read_bytes()


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("camera.xml", XML)
    return file.getvalue()


@pytest.mark.parametrize(("name", "stored"), [("camera.xml", XML + bytes(3)), ("Camera.ZIP", zipped())], ids=[1, 2])
def test_a_description_is_loaded_with_no_temporary_file(name, stored, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    monkeypatch.setattr(producer.core, "ConcretePort", lambda port: None)
    monkeypatch.setattr(producer.core.NodeMap, "connect", lambda *_: None)
    url = SimpleNamespace(url=f"Local:{name};0;{len(stored):x}")
    port = SimpleNamespace(name="Device", url_info_list=[url], read=lambda address, size: (size, stored))
    before = len(list(Path("/proc/self/fd").iterdir()))
    module = producer.core.Module(module=SimpleNamespace(), parent=None, port=port)
    assert module.node_map.get_node("ExposureTime").node.name == "ExposureTime"
    assert len(list(Path("/proc/self/fd").iterdir())) <= before
