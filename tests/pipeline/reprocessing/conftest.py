import json
import subprocess
from contextlib import ExitStack, suppress

import pytest

from tests.command import COMMAND, SMALL_RIG, tunnelrig, wait_for

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Site:
    """A Dask scheduler and workers, started on loopback as an administrator would. `folder` is where they run."""

    def __init__(self, folder, stack):
        from distributed import Client

        self.folder, self._stack, self.workers = folder, stack, {}
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        self.address = wait_for(self._address)
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    def add_worker(self):
        name = f"worker{len(self.workers)}"
        options = ("--name", name, "--no-nanny", "--nthreads", "1", "--local-directory", ".")
        self.workers[name] = self._start("worker", self.address, *options)
        wait_for(lambda: name in self.tasks_in_hand())
        return name

    def tasks_in_hand(self):
        return self.client.run_on_scheduler(
            lambda dask_scheduler: {each.name: len(each.processing) for each in dask_scheduler.workers.values()}
        )

    def tasks_done(self):
        """By the workers' own count, once they are idle."""
        wait_for(lambda: not any(self.client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
        return sum(self.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    def _address(self):
        with suppress(OSError, ValueError):
            return json.loads((self.folder / "scheduler.json").read_text())["address"]

    def _start(self, *arguments):
        with (self.folder / "log").open("a") as log:
            command = [COMMAND.with_name("dask"), *arguments, *LOOPBACK]
            process = self._stack.enter_context(subprocess.Popen(command, cwd=self.folder, stderr=log))
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        site = Site(tmp_path_factory.mktemp("site"), stack)
        site.add_worker()
        yield site


@pytest.fixture
def empty_site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """`run` has 3 triggers, in two segments for each of 8 cameras, and `result` is its replay."""
    out = tmp_path_factory.mktemp("night")
    (rig := out / "rig.toml").write_text(SMALL_RIG)
    where = ("--seed", 3, "--start", "K12+309", "--length", 2.2)
    tunnelrig("simulate", "--config", rig, *where, "--segment-frames", 2, "--out", out / "run")
    tunnelrig("replay", out / "run", "--out", out / "result")
    return out
