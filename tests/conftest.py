import os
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
    path = tmp_path_factory.mktemp("rig") / "rig.toml"
    path.write_text(SMALL_RIG)
    return path


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory, small_rig):
    """A demo of 16 triggers on the small rig. Copy it before changing it."""
    out = tmp_path_factory.mktemp("demo")
    tunnelrig("demo", "--config", small_rig, "--length", 12, "--seed", 3, "--out", out)
    return out
