"""Opens the console in real Chromium, which is given no way to look up a name."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.command import COMMAND, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TABLET = {"viewport": {"width": 1180, "height": 820}, "has_touch": True}
DESKTOP = {"viewport": {"width": 1600, "height": 900}}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


class Served:
    """A command that serves a console, on a port of its own."""

    def __init__(self, log, *arguments, **options):
        self._log = log
        with log.open("w") as file:
            command = [COMMAND, *map(str, arguments), "--port", "0"]
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            self.process = subprocess.Popen(command, start_new_session=True, **streams, **options)

    def __enter__(self):
        found = wait_for(lambda: re.search(r"Console: (\S+)\n", self.output) or self.process.poll() is not None)
        assert found is not True, self.output
        self.link = found[1]
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @property
    def output(self):
        return self._log.read_text()
