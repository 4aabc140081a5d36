"""Times each preset on a GPU, in one process and then in a whole replay. Run it on an idle machine.

python tests/benchmarks/gpu_speed.py RUN
"""

import json
import mmap
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from models.presets import load_preset, preset_names
from models.runtimes.choice import open_scanner
from rig.run.reader import Run

COMMAND = Path(sys.executable).with_name("tunnelrig")
SECONDS = 3


def first_frames(run):
    """Each camera's first, in shared memory as the ring is."""
    cameras = run.manifest.config.cameras
    slot = max(camera.width * camera.height for camera in cameras)
    ring = np.frombuffer(mmap.mmap(-1, len(cameras) * slot), np.uint8).reshape(len(cameras), slot)
    return ring, [run.read(run.find(camera, 0), ring[camera]) for camera in range(len(cameras))]


def rate(scanner, frames):
    list(scanner.scan(frames))
    began, done = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        done += len(list(scanner.scan(frames)))
    return f"{done / (time.perf_counter() - began):.1f} frames/s"


def main(path):
    ring, frames = first_frames(Run(Path(path)))
    for name in preset_names():
        with closing(open_scanner(load_preset(name), "tensorrt", 1, print)) as scanner:
            print(f"{name}, plain engines: {rate(scanner, frames)}")
            scanner.expect(frame.shape for frame in frames)
            print(f"{name}, wrapped and staged: {rate(scanner, frames)}")
            locked = rate(scanner, frames) if scanner.page_lock(ring) else "the driver refuses"
            print(f"{name}, wrapped and page-locked: {locked}")
        with tempfile.TemporaryDirectory() as out:
            subprocess.run(
                [COMMAND, "replay", path, "--out", out, "--model", name, "--backend", "tensorrt"], check=True
            )
            print(f"{name}, replay: {json.loads(Path(out, 'summary.json').read_text())['frames_per_s']} frames/s")


if __name__ == "__main__":
    main(*sys.argv[1:])
