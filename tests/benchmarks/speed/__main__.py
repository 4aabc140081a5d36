"""Measures tunnelrig and its peers in one run. Give it an idle machine.

python -m tests.benchmarks.speed [replay] [live] [transport] [commands]

The frame-rate targets are scaled by ../shared/yardstick.py, and the photographs are those of ../shared/data.
"""

import os
import sys
import tempfile
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from pipeline.machine import reuse_large_buffers
from tests.benchmarks.speed import commands, live, replay, transport
from tests.benchmarks.speed.inputs import Inputs

PARTS = {"replay": replay, "live": live, "transport": transport, "commands": commands}


def main():
    reuse_large_buffers()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        for name in sys.argv[1:] or PARTS:
            PARTS[name].report(inputs)


if __name__ == "__main__":
    main()
