from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from rig.config import RigConfig, resolve_config
from rig.toolchain import BuildError
from sim.serial.board import Board
from sim.serial.model import ModelBoard
from sim.serial.simavr import SimavrBoard, SimavrBuild, build_simavr


@pytest.fixture(scope="session")
def simavr_build(tmp_path_factory: pytest.TempPathFactory) -> SimavrBuild:
    try:
        return build_simavr(tmp_path_factory.mktemp("simavr"))
    except BuildError as error:
        # A fault in our own C must fail, and only a missing tool may skip.
        if any(sign in str(error) for sign in ("is not installed", "No such file", "cannot find")):
            pytest.skip(str(error))
        raise


@pytest.fixture
def simavr_board(simavr_build: SimavrBuild) -> Iterator[Board]:
    with closing(SimavrBoard(simavr_build)) as board:
        yield board


@pytest.fixture(params=["emulator", "firmware"])
def board(request: pytest.FixtureRequest) -> Board:
    return ModelBoard() if request.param == "emulator" else request.getfixturevalue("simavr_board")


@pytest.fixture
def rig() -> Callable[..., RigConfig]:
    def make(**tables: Any) -> RigConfig:
        return resolve_config(tables, Path("rig.toml"))

    return make
