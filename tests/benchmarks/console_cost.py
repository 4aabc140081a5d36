"""What an open console takes from `replay`, with Chromium on the same machine. Run it on an idle one.

python -m tests.benchmarks.console_cost [RUN [ROUNDS]]
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from pipeline.machine import cores
from tests.browser import TABLET, Served, chromium
from tests.command import descendants, summary, tunnelrig


def cpu_s(word):
    """Of every process below this one that has the word in its title."""
    total = 0
    for pid, title in descendants(os.getpid()).items():
        with contextlib.suppress(OSError):
            ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            total += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") * (word in title.partition("\0")[0])
    return total


def watched_replay(browser, run, folder):
    """Its rate, and the shares of the machine that the server and the browser took once the page was up."""
    with (
        Served(folder / "log", "replay", run, "--out", folder / "result") as replay,
        browser.new_page(**TABLET) as page,
    ):
        page.goto(replay.link)
        page.wait_for_selector("#cameras img[src]", timeout=120_000)
        samples = []
        while page.inner_text("#phase") == "Running":
            samples.append((time.monotonic(), cpu_s("tunnelrig console"), cpu_s("chromium")))
            time.sleep(2)
        assert replay.process.wait() == 0, replay.output
    seconds, server_s, browser_s = (last - first for first, last in zip(samples[0], samples[-1], strict=True))
    return summary(folder / "result")["frames_per_s"], server_s / seconds / cores(), browser_s / seconds / cores()


def main():
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        run = Path(sys.argv[1]) if sys.argv[1:] else folder / "run"
        if not sys.argv[1:]:
            tunnelrig("simulate", "--out", run, "--length", 45, "--seed", 78)
        alone, watched = [], []
        for _ in range(int(sys.argv[2]) if sys.argv[2:] else 3):
            watched.append(watched_replay(browser, run, folder))
            tunnelrig("replay", run, "--out", folder / "result", "--port", 0)
            alone.append(summary(folder / "result")["frames_per_s"])
    rate, server, page = map(statistics.median, zip(*watched, strict=True))
    usual = statistics.median(alone)
    print(f"replay: {usual} frames/s with no page open, and {rate} with one: {1 - rate / usual:.1%} less.")
    print(f"Of {cores()} cores' time, the server took {server:.1%} and Chromium {page:.1%}.")


if __name__ == "__main__":
    main()
