"""Measures tunnelrig and its peers in one run. Give it an idle machine.

python -m tests.benchmarks.speed [replay] [live] [transport] [commands]

The frame-rate targets are scaled by ../shared/yardstick.py, and the photographs are those of ../shared/data.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from pipeline.machine import reuse_large_buffers
from tests.benchmarks.speed import commands, live, replay, transport
from tests.benchmarks.speed.inputs import SHARED, Inputs

REFERENCE_YARDSTICK = 23.7
PARTS = {"replay": replay, "live": live, "transport": transport, "commands": commands}


def main():
    reuse_large_buffers()
    sys.stdout.reconfigure(line_buffering=True)
    yardstick = float(subprocess.check_output([sys.executable, SHARED / "yardstick.py"]))
    scale = yardstick / REFERENCE_YARDSTICK
    print(
        f"Yardstick {yardstick}: the targets of 30, 20 and 240 frames/s are",
        *(f"{n * scale:.1f}" for n in (30, 20, 240)),
    )
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        for name in sys.argv[1:] or PARTS:
            PARTS[name].report(inputs, scale)


if __name__ == "__main__":
    main()
