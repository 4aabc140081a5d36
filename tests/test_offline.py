"""Nothing leaves the machine, and no library writes an identifier for its telemetry."""

import fnmatch
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.command import COMMAND, SMALL_RIG
from tests.concrete import write_walls
from tests.confined import OWN_ADDRESS, UNSHARE, Confined

HARMLESS = (
    "/tmp/tunnelrig-????????",  # the folder of the graph's socket
    "home/.cache/matplotlib/fontlist-*.json",
    "home/.cache/ezdxf/font_manager_cache.json",
    "/var/lib/libuuid/clock.txt",  # the system's counter for time-based UUIDs, by which Dask names its client
)

RECIPE = """
task = "cracks"
name = "mine"
steps = 2
batch = 2
crop_px = 64
set = [{ name = "walls" }]
[network]
kind = "linenet"
widths = [16, 16]
down = [0, 1]
up = [1]
"""

# In a child, as telemetry often is. It talks only to servers of its own.
LEAK = f"""
import os, pathlib, socket, sys, threading, uuid
if os.fork():
    sys.exit()
with socket.create_server(("{OWN_ADDRESS}", 0)) as server:
    socket.create_connection(server.getsockname())
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("127.0.0.1", 53))
threading.Thread(target=socket.gethostbyname, args=["usage.invalid"], daemon=True).start()
names.settimeout(10)
names.recv(512)
for folder in (pathlib.Path.home(), pathlib.Path(sys.argv[1])):
    (folder / "client_id").write_text(str(uuid.uuid4()))
"""


@pytest.fixture
def confined():
    for program in ("strace", "unshare", "mount", "ip"):
        if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin"):
            pytest.skip(f"{program} isn't installed")
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this user can't make a network namespace")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is too long for a socket's path
        yield Confined(Path(folder).resolve())


def assert_nothing_left(confined):
    assert confined.outside_addresses() == set()
    assert confined.lookups() == []
    strays = confined.stray_files()
    assert strays - {path for each in HARMLESS for path in fnmatch.filter(strays, each)} == set()


def test_a_connection_a_lookup_and_an_identifier_are_each_caught(confined, tmp_path):
    confined.run(sys.executable, "-c", LEAK, tmp_path)
    assert confined.outside_addresses() == {OWN_ADDRESS}
    assert any("htons(53)" in call and "connect" in call for call in confined.lookups())
    assert confined.stray_files() == {"home/client_id", str(tmp_path / "client_id")}


def test_the_demo_its_report_and_reprocessing_keep_to_the_machine(confined):
    pytest.importorskip("distributed", reason="the cluster extra isn't installed")
    (confined.work / "rig.toml").write_text(SMALL_RIG)
    confined.run(COMMAND, "demo", "--config", "rig.toml", "--length", 0.7, "--seed", 3, "--out", "demo")
    assert len(confined.processes()) > 20
    assert_nothing_left(confined)
    confined.run(COMMAND, "report", "demo/result")
    assert_nothing_left(confined)
    confined.run(COMMAND, "reprocess", "demo/run", "--out", "again", "--workers", 1)
    assert confined.addresses() == {"127.0.0.1"}
    assert_nothing_left(confined)


def test_training_keeps_to_the_machine(confined):
    pytest.importorskip("torch", reason="the train extra isn't installed")
    write_walls(confined.work / "walls", train=2, val=1)
    (confined.work / "recipe.toml").write_text(RECIPE)
    confined.run(COMMAND, "model", "train", "recipe.toml", "--data", "walls", "--out", "mine")
    assert (confined.work / "mine" / "model.onnx").exists()
    assert_nothing_left(confined)
