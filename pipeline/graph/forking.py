"""The server from which workers are forked. This imports little, so that a command can start it first."""

import multiprocessing
import os
import pkgutil
import signal
from collections.abc import Iterable
from multiprocessing import forkserver, resource_tracker
from typing import Any

from pipeline import stages
from pipeline.graph.sockets import pin, private_folder

# Workers are forked from a clean process that has only imported modules: no threads, sockets or
# CUDA state are inherited, and twenty workers start in the time that it takes to spawn one.
PROCESSES = multiprocessing.get_context("forkserver")


def start_fork_server(factory: str, names: Iterable[str] | None = None) -> None:
    """It imports the devices' `factory` and those stages, or else all of them. Once it runs, this does nothing."""
    names = names or (module.name for module in pkgutil.iter_modules(stages.__path__))
    modules = [f"{stages.__name__}.{name}" for name in names]
    PROCESSES.set_forkserver_preload(["__main__", "pipeline.graph.worker", *modules, factory.partition(":")[0]])
    keep_fork_server()


def keep_fork_server() -> None:
    os.environ["PYTHONSAFEPATH"] = "1"  # or a models.py in the current folder would be taken for ours
    resource_tracker.ensure_running()
    # Ctrl-C and a lost terminal reach the whole process group. Only the supervisor may act on them.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
    try:
        _ensure_nameless_server()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _ensure_nameless_server() -> None:
    """multiprocessing would leave a folder behind when killed, and has no public way to place its socket."""
    server: Any = forkserver._forkserver
    settings = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    pid = server._forkserver_pid
    if pid and not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        return
    with private_folder() as settings["tempdir"]:
        forkserver.ensure_running()
        _, server._forkserver_address = pin(server._forkserver_address)
    del settings["tempdir"]
