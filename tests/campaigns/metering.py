"""Runs a command, and follows the memory, open files and processor time of each of its processes."""

import os
import re
import signal
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from subprocess import STDOUT, Popen
from typing import NamedTuple

from tests.command import COMMAND, descendants


class Sample(NamedTuple):
    """`heap_mb` is resident memory that no file backs, and `peak_mb` the most that has been resident, of any kind."""

    at_s: float
    heap_mb: float
    peak_mb: float
    files: int
    cpu_s: float


def metered(*arguments, every_s=0.05, statuses=(0,)):
    """Its output, and the samples by process. A worker goes by its title, and the one that runs the job is `main`."""
    samples, began = defaultdict(list), time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        process = Popen([COMMAND, *map(str, arguments)], stdout=output, stderr=STDOUT, start_new_session=True)
        try:
            while process.poll() is None:
                for name, pid in _named(process.pid).items():
                    with suppress(OSError, TypeError):  # it has just ended
                        samples[name].append(_sample(pid, time.monotonic() - began))
                time.sleep(every_s)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
        output.seek(0)
        said = output.read()
    assert process.returncode in statuses, said
    return said, samples


def _named(pid):
    titles = descendants(pid)
    workers = {title.split()[1]: each for each, title in titles.items() if title.startswith("tunnelrig ")}
    # Under the bench, the job is a command of its own.
    return workers | {"main": next((each for each, title in titles.items() if "pipeline\0run" in title), pid)}


def _sample(pid, at_s):
    folder = Path(f"/proc/{pid}")
    status = (folder / "status").read_text()
    heap_mb, peak_mb = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) / 1024 for key in ("RssAnon", "VmHWM"))
    ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13]))
    return Sample(at_s, heap_mb, peak_mb, len(list((folder / "fd").iterdir())), ticks / os.sysconf("SC_CLK_TCK"))
