import fcntl
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.command import SMALL_RIG, tunnelrig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Torch's threads spin while they wait for each other, which is ruinous while another test has a core.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and so would each command that a test starts and then interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs everything but a GPU, so any other skip there is a test that silently never runs."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"Only GPU tests may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public images aren't in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def small_rig(tmp_path_factory):
    """Four cameras."""
    path = tmp_path_factory.mktemp("rig") / "rig.toml"
    path.write_text("camera = [{}, {}, {}, {}]" + SMALL_RIG)
    return path


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives each worker its own copy of the folder that `fill` filled for the first to ask for that name."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def copy(name, fill):
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (made := shared / f"{name}.made").exists():
                fill(draft := tmp_path_factory.mktemp(name))
                draft.rename(made)
        return shutil.copytree(made, tmp_path_factory.mktemp(name), dirs_exist_ok=True)

    return copy


@pytest.fixture(scope="session")
def small_demo(made_once, small_rig):
    """A demo of 16 triggers on the small rig. Copy it before changing it."""
    options = ("--config", small_rig, "--length", 12, "--seed", 3)
    return made_once("demo", lambda out: tunnelrig("demo", *options, "--out", out))
