import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.campaigns.faults.night import Night


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("the shim and the bench's cameras need a C compiler")
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("shim.c"), "-ldl"], check=True)
    return library


@pytest.fixture
def night(shim, tmp_path):
    with ExitStack() as stack:
        yield Night(tmp_path, shim, stack)
